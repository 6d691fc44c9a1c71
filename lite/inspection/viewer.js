// Lays the graph out, draws what is in view, and shows the op that is chosen. Every string from
// the model reaches the page through `textContent` or `fillText`.
const WIDTH = 168;
const HEIGHT = 42;
const ROW = 74;
const GAP = 22;
const LANE = 10;
const ZOOMS = [0.002, 3];
const LEAST_ZOOM_FOR_TEXT = 0.35;
const FAMILIES = [
  /conv|pool|resize|roi/,
  /dense|matmul|tree/,
  /attention|recurrent|rotary|cache/,
  /norm|softmax|reduce|cumulate|top_k/,
  /elementwise/,
];

const byId = (id) => document.getElementById(id);
const nodes = JSON.parse(byId("nodes").textContent);
const [canvas, panel] = ["canvas", "panel"].map(byId);
const search = Object.assign(element("input"), { id: "search", type: "search" });
search.placeholder = search.ariaLabel = "Search names, types and kernels";
byId("found").before(search);
const pen = canvas.getContext("2d");
const view = { x: 0, y: 0, zoom: 1 };
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
let chosen = null;
let matches = new Set();
let isDrawDue = false;

// A node goes below all that it reads, and as low as it can if that shortens its edges.
function rankNodes() {
  nodes.forEach((node) => Object.assign(node, { readers: [], x: 0, width: WIDTH }));
  for (const node of nodes) {
    node.sources = node.reads.map((index) => nodes[index]);
    node.rank = node.sources.reduce((rank, source) => Math.max(rank, source.rank + 1), 0);
    node.sources.forEach((source) => source.readers.push(node));
  }
  for (const node of [...nodes].reverse()) {
    if (node.readers.length && node.sources.length <= 1) {
      node.rank = node.readers.reduce((rank, reader) => Math.min(rank, reader.rank), Infinity) - 1;
    }
  }
}

// Moves a row's items as little as keeps them apart, by pooling those that would overlap.
function separate(items) {
  const pools = [];
  let edge = 0;
  for (const item of items.sort((a, b) => a.x - b.x)) {
    const room = item.width + (item.width && GAP) + LANE;
    const weight = item.width ? 1 : 0.02;
    item.offset = edge + room / 2;
    edge += room;
    const pool = { items: [item], weight, total: weight * (item.x - item.offset) };
    while (pools.length && pools.at(-1).total / pools.at(-1).weight > pool.total / pool.weight) {
      const last = pools.pop();
      last.items.push(...pool.items);
      pool.items = last.items;
      pool.weight += last.weight;
      pool.total += last.total;
    }
    pools.push(pool);
  }
  for (const { items, total, weight } of pools) {
    items.forEach((item) => (item.x = total / weight + item.offset));
  }
}

// Each row has its nodes, a lane for each result that passes by, and the edges from the row above.
function layOut() {
  rankNodes();
  const rows = [];
  for (const node of nodes) {
    while (rows.length <= node.rank) rows.push({ nodes: [], edges: [] });
    rows[node.rank].nodes.push(node);
    node.last = node.readers.reduce((rank, reader) => Math.max(rank, reader.rank), 0);
  }
  let above = new Map();
  rows.forEach((row, rank) => {
    const here = new Map();
    for (const [source, from] of above) {
      if (source.last <= rank) continue;
      here.set(source, { x: from.x, width: 0, rank });
      row.edges.push({ source, from, to: here.get(source) });
    }
    for (const node of row.nodes) {
      const near = node.sources.filter((source) => source.rank === rank - 1);
      const guides = (near.length ? near : node.sources).map((source) => above.get(source).x);
      node.x = guides.reduce((sum, x) => sum + x / guides.length, 0);
      node.sources.forEach((source) =>
        row.edges.push({ source, from: above.get(source), to: node }),
      );
      here.set(node, node);
    }
    // Each lopsided block moves the next one a little, which a deep model would add up.
    const middle = row.nodes.reduce((sum, node) => sum + node.x / row.nodes.length, 0);
    row.nodes.forEach((node) => (node.x -= middle - clamp(middle, -2 * WIDTH, 2 * WIDTH)));
    // What reads nothing goes to the side of the rest.
    const right = [...here.values()].reduce((most, item) => Math.max(most, item.x), 0);
    row.nodes.filter((node) => !node.sources.length).forEach((node) => (node.x = right + 1));
    separate([...here.values()]);
    above = here;
  });
  return rows;
}

const rows = layOut();
const slowest = nodes.reduce((most, node) => Math.max(most, node.share), 0);

function shortened(text, room) {
  while (text.length > 1 && pen.measureText(text).width > room) {
    text = `…${text.slice(Math.max(2, text.length - 40))}`;
  }
  return text;
}

function drawEdges(visible, top, colour, width, isWanted) {
  pen.beginPath();
  visible.forEach((row, index) => {
    const end = (top + index) * ROW;
    const start = end - ROW + HEIGHT;
    const middle = (start + end) / 2;
    for (const { from, to } of row.edges.filter(isWanted)) {
      pen.moveTo(from.x, start);
      pen.bezierCurveTo(from.x, middle, to.x, middle, to.x, end);
      if (!to.width) pen.lineTo(to.x, end + HEIGHT);
    }
  });
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.stroke();
}

function drawNode(node, colours) {
  const [x, y] = [node.x - WIDTH / 2, node.rank * ROW];
  const family = node.number ? FAMILIES.findIndex((pattern) => pattern.test(node.type)) : -1;
  const colour = colours[family < 0 ? "quiet" : `c${family}`];
  const isMarked = node === chosen || matches.has(node);
  if (view.zoom < LEAST_ZOOM_FOR_TEXT) {
    const grown = isMarked ? 2 / view.zoom : 0;
    pen.fillStyle = isMarked ? colours.ink : colour;
    pen.fillRect(x - grown, y - grown, WIDTH + 2 * grown, HEIGHT + 2 * grown);
    return;
  }
  pen.beginPath();
  pen.roundRect(x, y, WIDTH, HEIGHT, node.number ? 6 : HEIGHT / 2);
  pen.setLineDash(node.depth ? [5, 3] : []);
  pen.fillStyle = matches.has(node) ? colours.match : colours.paper;
  Object.assign(pen, { strokeStyle: colour, lineWidth: node === chosen ? 4 : 1.5 });
  pen.fill();
  pen.stroke();
  pen.setLineDash([]);
  pen.fillStyle = colour;
  if (node.share) pen.fillRect(x + 6, y + HEIGHT - 5, ((WIDTH - 12) * node.share) / slowest, 3);
  Object.assign(pen, { font: "600 13px system-ui, sans-serif", textAlign: "center" });
  pen.fillText((node.shownTitle ??= shortened(node.title, WIDTH - 16)), node.x, y + 17);
  Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: colours.quiet });
  pen.fillText((node.shownNote ??= shortened(node.note, WIDTH - 16)), node.x, y + 32);
}

function draw() {
  isDrawDue = false;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const [scale, style] = [devicePixelRatio, getComputedStyle(canvas)];
  const names = ["paper", "ink", "quiet", "match", ...FAMILIES.map((_, index) => `c${index}`)];
  const colours = Object.fromEntries(names.map((key) => [key, style.getPropertyValue(`--${key}`)]));
  Object.assign(canvas, { width: width * scale, height: height * scale });
  pen.setTransform(view.zoom * scale, 0, 0, view.zoom * scale, view.x * scale, view.y * scale);
  const top = Math.max(Math.floor(-view.y / view.zoom / ROW), 0);
  const visible = rows.slice(top, Math.max(Math.ceil((height - view.y) / view.zoom / ROW) + 1, 0));
  if (view.zoom * ROW > 2) drawEdges(visible, top, colours.quiet, 1, () => true);
  const leadsToChosen = ({ source, to }) =>
    to === chosen || (!to.width && to.rank < chosen.rank && chosen.sources.includes(source));
  const touchesChosen = (edge) => edge.source === chosen || leadsToChosen(edge);
  if (chosen) drawEdges(visible, top, colours.ink, 2.5, touchesChosen);
  const isInView = ({ x }) =>
    Math.abs(x * view.zoom + view.x - width / 2) < width + WIDTH * view.zoom;
  visible.forEach((row) => row.nodes.filter(isInView).forEach((node) => drawNode(node, colours)));
  byId("zoom").textContent = `${(view.zoom * 100).toPrecision(view.zoom < 0.1 ? 2 : 3)}%`;
}

function redraw() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function pan(across, down) {
  view.x += across;
  view.y += down;
  redraw();
}

function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const ratio = clamp(view.zoom * factor, ...ZOOMS) / view.zoom;
  view.zoom *= ratio;
  pan((x - view.x) * (1 - ratio), (y - view.y) * (1 - ratio));
}

function centre(x, y, zoom) {
  Object.assign(view, { zoom, x: canvas.clientWidth / 2 - x * zoom });
  view.y = canvas.clientHeight / 2 - y * zoom;
  redraw();
}

function fit() {
  const [left, right] = [Math.min, Math.max].map((pick) => nodes.reduce((x, n) => pick(x, n.x), 0));
  const height = (rows.length - 1) * ROW + HEIGHT;
  const room = [
    canvas.clientWidth / (right - left + 1.5 * WIDTH),
    canvas.clientHeight / (height + ROW),
  ];
  centre((left + right) / 2, height / 2, clamp(Math.min(...room), ZOOMS[0], 1));
}

function element(name, text = "", ...children) {
  const made = Object.assign(document.createElement(name), { textContent: text });
  made.append(...children);
  return made;
}

function factRow([key, text, target]) {
  const value = element(target === null ? "span" : "button", text);
  if (target !== null) value.dataset.node = target;
  return element("tr", "", element("th", key), element("td", "", value));
}

function choose(node, goesThere) {
  chosen = node;
  const tables = node.facts.flatMap(([heading, facts]) => [
    element("h4", heading),
    element("table", "", ...facts.map(factRow)),
  ]);
  panel.replaceChildren(element("h3", node.title), ...tables);
  panel.scrollTop = 0;
  if (goesThere) centre(node.x, node.rank * ROW + HEIGHT / 2, Math.max(view.zoom, 0.8));
  redraw();
}

function nodeAt({ offsetX, offsetY }) {
  const [x, y] = [(offsetX - view.x) / view.zoom, (offsetY - view.y) / view.zoom];
  const reach = Math.max(WIDTH / 2, 4 / view.zoom);
  const isOnRow = y % ROW <= HEIGHT || view.zoom < LEAST_ZOOM_FOR_TEXT;
  const near = (isOnRow && rows[Math.floor(y / ROW)]?.nodes) || [];
  return near.find((node) => Math.abs(node.x - x) <= reach);
}

function find(step) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (node) => (node.text ??= [node.title, ...node.keywords].join("\n").toLowerCase());
  const found = words.length ? nodes.filter((n) => words.every((w) => textOf(n).includes(w))) : [];
  const now = found.indexOf(chosen);
  const next = step && now >= 0 ? (now + step + found.length) % found.length : 0;
  matches = new Set(found);
  byId("found").textContent = found.length
    ? `${next + 1} of ${found.length}`
    : words.length
      ? "none"
      : "";
  if (found.length) choose(found[next], true);
  redraw();
}

const pointers = new Map();
let travelled = 0;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  travelled = pointers.size > 1 ? Infinity : 0;
});
canvas.addEventListener("pointermove", (event) => {
  const [before, now] = [pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
  if (!before) {
    const node = nodeAt(event);
    canvas.title = node ? `${node.title}\n${node.name}` : "";
    canvas.style.cursor = node ? "pointer" : "";
    return;
  }
  pointers.set(event.pointerId, now);
  const other = [...pointers.values()].find((place) => place !== now);
  const distance = ([x, y], to) => Math.hypot(x - to[0], y - to[1]) || 1;
  travelled += distance(now, before);
  if (other) zoomBy(distance(now, other) / distance(before, other), ...other);
  else pan(now[0] - before[0], now[1] - before[1]);
});
for (const name of ["pointerup", "pointercancel"]) {
  canvas.addEventListener(name, (event) => pointers.delete(event.pointerId));
}
canvas.addEventListener("click", (event) => {
  if (travelled < 5 && nodeAt(event)) choose(nodeAt(event), view.zoom < LEAST_ZOOM_FOR_TEXT);
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const unit = event.deltaMode ? 16 : 1;
  if (event.ctrlKey || event.metaKey) {
    zoomBy(Math.exp(-clamp(event.deltaY * unit, -40, 40) / 120), event.offsetX, event.offsetY);
  } else pan(-event.deltaX * unit, -event.deltaY * unit);
});

const stepTo = (list) => list?.length && choose(list[0], true);
const actions = {
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: fit,
  "/": () => search.focus(),
  ArrowDown: () => stepTo(chosen ? chosen.readers : nodes),
  ArrowUp: () => stepTo(chosen?.sources),
  ArrowLeft: () => pan(ROW, 0),
  ArrowRight: () => pan(-ROW, 0),
};
canvas.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  actions[event.key]();
});
search.addEventListener("input", () => find(0));
search.addEventListener(
  "keydown",
  (event) => event.key === "Enter" && find(event.shiftKey ? -1 : 1),
);
document.addEventListener("click", ({ target }) => {
  const { node, key } = target.closest("[data-node], [data-key]")?.dataset ?? {};
  if (key) actions[key]();
  if (!node) return;
  choose(nodes[node], true);
  canvas.scrollIntoView({ block: "nearest" });
});
new ResizeObserver(redraw).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

// A graph that would be too small to read starts at its top.
fit();
if (view.zoom < 0.6) centre(rows[0].nodes[0].x, canvas.clientHeight / 2 / 0.8 - GAP, 0.8);
