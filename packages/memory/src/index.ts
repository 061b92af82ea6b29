export * from "./conflicts.js";
export * from "./reuse/answers.js";
export * from "./reuse/ledger.js";
export type * from "./reuse/risk.js";
export * from "./search/entries.js";
export * from "./search/text.js";
export { encodeVector } from "./search/vectors.js";
