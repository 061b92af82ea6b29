export { guardAgainstFreezing } from "./freeze/guard.js";
export { isFrozen, LOOK_MS, patienceMs } from "./freeze/patience.js";
export { type Locate, type MetricsAddress, serve } from "./serve.js";
export { catchSignals, orAfter, type StopRequests, whenAborted } from "./signals.js";
