#!/usr/bin/env node
import { createRequire } from "node:module";
import { createProgram } from "./program.js";
import { exit, reportFailure, watchOutput } from "./shutdown.js";

watchOutput();
try {
  await createProgram(createRequire(import.meta.url)("purser/package.json")).parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error);
}
await exit();
