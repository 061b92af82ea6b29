// `npm start`, `npm run check` and the tests: makes the checkout ready, then runs the command. It needs nothing but Node and npm.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ensureBuild, ensureDependencies } from "./setup/checkout.mjs";
import { ensureRedis } from "./setup/redis.mjs";
import { SetupError, say, succeeds } from "./setup/shell.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

const VITEST = [join(root, "node_modules/vitest/vitest.mjs"), "run"];
const COMMANDS = {
  check: [...VITEST, "--project=unit"],
  start: [join(root, "dist/lib/main.js"), "demo", "contract-review"],
  test: VITEST,
  "test:real": [join(root, "node_modules/jiti/lib/jiti-cli.mjs"), join(root, "test/real/main.ts")],
};

function lintAndTypeCheck() {
  for (const script of ["lint", "typecheck"]) {
    if (!succeeds(["npm", "run", "--silent", script], root)) {
      throw new SetupError(`npm run ${script} failed. Correct what it reports above, then run this again.`);
    }
  }
}

function runToEnd(args) {
  const child = spawn(process.execPath, args, { stdio: "inherit" });
  // The terminal sends Ctrl-C to the child itself, and a second one would cut its clean-up short.
  process.on("SIGINT", () => {});
  for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

const [name, ...args] = process.argv.slice(2);
try {
  if (!Object.hasOwn(COMMANDS, name)) throw new SetupError("Name what to run: check, start, test or test:real.");
  ensureDependencies(root);
  ensureBuild(root);
  if (name === "check") lintAndTypeCheck();
  else if (name !== "start" || !process.env.REDIS_URL) await ensureRedis(root);
  runToEnd([...COMMANDS[name], ...args]);
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  say(error.message);
  process.exit(1);
}
