export { statusOf, summarizeRun } from "@purser/store/run/summaries";
export type { DecisionInput } from "./approvals.js";
export { type Client, connect, openClient, type StartOptions } from "./client.js";
export type { Run } from "./run.js";
export { GROWABLE, IdempotencyConflictError, Starter } from "./starter.js";
export { viewThread } from "./thread.js";
