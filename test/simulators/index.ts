export type { Bill, Usage } from "./bill.js";
export type { Call } from "./call.js";
export { vectorOf } from "./embeddings.js";
export { jpeg, pdf, png } from "./media.js";
export { type ErrorKind, type Reply, stepper } from "./reply.js";
export { type Refusal, type Simulator, startSimulator } from "./simulator.js";
export { countTokens } from "./tokens.js";
