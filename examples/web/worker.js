// Runs one model, away from the page's own thread. Each request gets one `result` or `error`.
import { load, prepareImage } from "./lite/browser.js";

const MEAN = [0.485, 0.456, 0.406].map((mean) => 255 * mean);
const SCALE = [0.229, 0.224, 0.225].map((deviation) => 1 / (255 * deviation));
const ARRAYS = { float32: Float32Array, int32: Int32Array };

let predictor;

async function timedRun(feeds) {
  const start = performance.now();
  const outputs = await predictor.run(feeds);
  return { outputs, ms: performance.now() - start };
}

function madeUp({ type, shape, value }) {
  const data = new (ARRAYS[type] ?? Float64Array)(shape.reduce((count, size) => count * size, 1));
  if (value !== undefined) return { data: data.fill(value), shape };
  for (let i = 0; i < data.length; ++i) data[i] = Math.random();
  return { data, shape };
}

const ACTIONS = {
  async open({ source }) {
    const onProgress = (loaded, total) => postMessage({ progress: { loaded, total } });
    predictor = await load(source, { onProgress });
    return { inputs: predictor.inputs, threads: predictor.threads, isa: predictor.isa };
  },

  async classify({ pixels }) {
    const [{ name }] = predictor.inputs;
    const shape = [1, 3, pixels.height, pixels.width];
    const x = await prepareImage(pixels, shape, { mean: MEAN, scale: SCALE });
    const { outputs, ms } = await timedRun({ [name]: x });
    const scores = outputs[predictor.outputNames[0]].data;
    const highest = Math.max(...scores);
    const weights = scores.map((score) => Math.exp(score - highest));
    const total = weights.reduce((sum, weight) => sum + weight);
    const best = [...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, 5);
    return { ms, best: best.map((index) => ({ index, chance: weights[index] / total })) };
  },

  async time({ inputs }) {
    const feeds = Object.fromEntries(inputs.map((input) => [input.name, madeUp(input)]));
    const times = [];
    let outputs;
    for (const end = performance.now() + 1500; performance.now() < end || times.length < 3;) {
      predictor.resetState(); // Or a cache would fill up.
      const run = await timedRun(feeds);
      times.push(run.ms);
      outputs = run.outputs;
    }
    // The first half is left out, since the browser is then still optimizing the code.
    const settled = times.slice(times.length >> 1).sort((a, b) => a - b);
    return {
      ms: settled[settled.length >> 1],
      runs: settled.length,
      outputs: predictor.outputs.map((each) => ({ ...each, shape: outputs[each.name].shape })),
    };
  },
};

onmessage = async ({ data: { id, action, ...request } }) => {
  try {
    postMessage({ id, result: await ACTIONS[action](request) });
  } catch (error) {
    postMessage({ id, error: error.message });
  }
};
