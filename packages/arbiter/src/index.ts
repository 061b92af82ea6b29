export { arbitrate, arbitrateWith } from "./arbitrate.js";
export { calibrate } from "./calibrate.js";
export { findCollusion } from "./collusion.js";
export type { Runtime } from "./dispute.js";
export { keyOf } from "./key.js";
