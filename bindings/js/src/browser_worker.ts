import { threadServer } from "./serve_thread.js";

const serve = threadServer((isReady) => postMessage(isReady));
addEventListener("message", (event) => serve(event.data));
