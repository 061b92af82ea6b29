import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { quoted } from "../advice.js";

/** By path, because a registry may hold someone else's package under this name, and `npx` would fetch it. */
function commandFor(script: string): string {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const local = relative(process.cwd(), path);
  return `node ${quoted(local.startsWith("node_modules") ? local : path)}`;
}

export function nextSteps(): string[] {
  const purser = commandFor("./main.js");
  return [
    "Run it, test it and check it. These use this copy of Purser, and need no API key:",
    "",
    `  ${purser} run fleet.ts lead --input input.json`,
    `  ${commandFor("./run-test.js")} fleet.test.ts`,
    `  ${purser} check fleet.ts`,
    "",
    "The first two start a Redis of their own, so they need redis-server, valkey-server or Docker on this machine.",
    "No model is called yet: a script stands in for one, and says so in its answers.",
    "To use a real one, follow the comment above `models` in fleet.ts.",
    `To serve it over HTTP, with a dashboard: ${purser} up fleet.ts`,
  ];
}
