export { importDefault, importerFor, inspectFleet, loadFleet } from "./load-fleet.js";
export { runWorker } from "./run-worker.js";
