export { importDefault, importerFor, inspectFleet } from "./load-fleet.js";
export { runWorker } from "./run-worker.js";
