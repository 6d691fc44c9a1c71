// Labels a picture, or times a model. `make web-demo` serves this page.
import { RemoteModel } from "./remote_model.js";

const SIDE = 224;
const CROP = 0.875;

const $ = (id) => document.getElementById(id);

// Strings become text nodes, so a name from a model is never read as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const quiet = (text) => element("span", { className: "quiet" }, text);
const megabytes = (bytes) =>
  bytes < 1e5 ? (bytes / 1e6).toPrecision(1) : (bytes / 1e6).toFixed(1);
const duration = (ms) => `${Number(ms.toPrecision(3))} ms`;
const engineOf = ({ threads, isa }) =>
  `${threads} thread${threads > 1 ? "s" : ""}, with ${isa === "relaxed" ? "relaxed SIMD" : "SIMD"}`;

// Only the latest task may write on the page.
let latest;

function report(text, { busy = false, loaded, total } = {}) {
  $("status").textContent = text;
  $("progress").hidden = !busy;
  if (total) $("progress").value = loaded / total;
  else $("progress").removeAttribute("value");
}

function reportLoading(name, { loaded, total }) {
  report(`Loading ${name}: ${megabytes(loaded)} of ${megabytes(total)} MB`, {
    busy: true,
    loaded,
    total,
  });
}

async function perform(kind, work) {
  const task = (latest = { kind });
  $("problem").hidden = true;
  try {
    await work(() => task === latest);
  } catch (error) {
    if (task !== latest) return;
    report("");
    $("stop").hidden = true;
    Object.assign($("problem"), { hidden: false, textContent: error.message });
  }
}

const classifier = new RemoteModel((progress) => {
  if (latest.kind === "picture") reportLoading("the classifier", progress);
});
const classifierReady = Promise.all([
  classifier.ask("open", { source: new URL("models/classifier.lite", location).href }),
  fetch("models/labels.json").then((response) => response.json()),
]);

/** The middle of the picture. The browser averages the pixels of a large one as it shrinks it. */
function drawMiddle(bitmap, canvas, side) {
  const crop = Math.min(bitmap.width, bitmap.height) * CROP;
  const context = Object.assign(canvas, { width: side, height: side }).getContext("2d");
  Object.assign(context, { imageSmoothingQuality: "high", fillStyle: "white" });
  context.fillRect(0, 0, side, side);
  const corner = [(bitmap.width - crop) / 2, (bitmap.height - crop) / 2];
  context.drawImage(bitmap, ...corner, crop, crop, 0, 0, side, side);
  return context;
}

async function labelPicture(file, isLatest) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is neither a picture that this browser reads nor a .lite model.`);
  });
  const [engine, labels] = await classifierReady;
  if (!isLatest()) return;
  report("Looking…", { busy: true });
  const pixels = drawMiddle(bitmap, element("canvas"), SIDE).getImageData(0, 0, SIDE, SIDE);
  const { best, ms } = await classifier.ask("classify", { pixels });
  if (!isLatest()) return;
  drawMiddle(bitmap, $("photo"), 3 * SIDE);
  $("picture-name").textContent = file.name;
  $("labels").replaceChildren(
    ...best.map(({ index, chance }) =>
      element(
        "li",
        {},
        element("span", {}, labels[index]),
        quiet(`${(100 * chance).toFixed(1)}%`),
        element("progress", { value: chance, ariaHidden: true }),
      ),
    ),
  );
  $("picture-time").textContent = `ResNet-18 took ${duration(ms)} on ${engineOf(engine)}.`;
  $("picture").hidden = false;
  report("");
}

/** A first guess at a free size: a batch, a picture's side or a sequence's length. */
const guessedSize = (shape, axis) =>
  axis === 0 && shape.length > 1 ? 1 : shape.length === 4 ? SIDE : 64;

/** An input's row of the form, and a function that reads it. */
function inputRow({ name, type, shape }) {
  const field = (ariaLabel, properties) =>
    element("input", { type: "number", ariaLabel, ...properties });
  const sizes = shape.map((size, axis) =>
    size < 0
      ? field(`${name}, axis ${axis}`, { min: 0, required: true, value: guessedSize(shape, axis) })
      : size,
  );
  const isFloat = type.startsWith("float");
  const value = field(
    `${name}, value`,
    isFloat ? { placeholder: "random", step: "any" } : { value: 0, required: true },
  );
  const row = element(
    "li",
    {},
    element("span", {}, element("strong", {}, name), " ", quiet(type)),
    element(
      "span",
      {},
      ...(sizes.length ? sizes.flatMap((size) => [" × ", size]).slice(1) : ["scalar"]),
    ),
    element("label", {}, quiet("value "), value),
  );
  const read = () => ({
    name,
    type,
    shape: sizes.map((size) => size.valueAsNumber ?? size),
    value: value.value === "" ? undefined : value.valueAsNumber,
  });
  return { row, read };
}

// The dropped model: its file, its worker while it has one, and its form's rows.
let dropped;

function closeModel() {
  dropped?.remote?.close();
  if (dropped) dropped.remote = undefined;
  $("stop").hidden = true;
}

async function timeModel() {
  const model = dropped;
  $("model-time").replaceChildren();
  $("outputs").replaceChildren();
  closeModel();
  model.remote = new RemoteModel((progress) => reportLoading(model.file.name, progress));
  report(`Loading ${model.file.name}…`, { busy: true });
  const engine = await model.remote.ask("open", { source: model.file });
  if (!model.rows) {
    model.rows = engine.inputs.map(inputRow);
    $("model-name").replaceChildren(
      model.file.name,
      " ",
      quiet(`${megabytes(model.file.size)} MB`),
    );
    $("inputs").replaceChildren(...model.rows.map(({ row }) => row));
    $("model").hidden = false;
  }
  $("stop").hidden = false;
  report("Timing…", { busy: true });
  const inputs = model.rows.map(({ read }) => read());
  const { ms, runs, outputs } = await model.remote.ask("time", { inputs });
  closeModel();
  $("model-time").append(
    element("strong", {}, duration(ms)),
    " ",
    quiet(`The median of ${runs} runs on ${engineOf(engine)}.`),
  );
  $("outputs").append(
    ...outputs.map(({ name, type, shape }) =>
      element(
        "li",
        {},
        "Output ",
        element("strong", {}, name),
        " ",
        quiet(`${type} ${shape.join(" × ")}`),
      ),
    ),
  );
  report("");
}

function take(file) {
  if (!file) return;
  closeModel();
  $("picture").hidden = $("model").hidden = true;
  if (/\.lite$/i.test(file.name)) {
    dropped = { file };
    perform("model", timeModel);
  } else {
    perform("picture", (isLatest) => labelPicture(file, isLatest));
  }
}

$("chooser").onchange = ({ target }) => {
  take(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
};
$("settings").onsubmit = (event) => {
  event.preventDefault();
  perform("model", timeModel);
};
$("stop").onclick = () => {
  closeModel();
  report("Stopped.");
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take(event.dataTransfer.files[0]);
  });
}

perform("picture", async (isLatest) => {
  const [engine] = await classifierReady;
  if (isLatest()) report(`Ready, on ${engineOf(engine)}.`);
});
