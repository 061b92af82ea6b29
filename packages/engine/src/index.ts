export { contextTokensOf, hasPrice } from "./model/bound/tariff.js";
export { describeFleet } from "./runtime/describe.js";
export { type Rehearsed, rehearse } from "./runtime/rehearsal.js";
export { startWorker, type Worker, type WorkerOptions } from "./runtime/worker.js";
