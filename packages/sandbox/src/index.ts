export type { CommandResult, OutputPage } from "./commands/results.js";
export type { SandboxOptions } from "./options.js";
export { type Sandbox, sandbox } from "./sandbox.js";
export type { FileContent } from "./workspace/files.js";
