import { createReadStream } from "node:fs";
import { defineAgent, defineFleet, defineTool } from "purser";

const { TEST_FLEET, TEST_SERVICE_URL, TEST_RETENTION_MS } = process.env;

/** For a path that does not exist, it leaves an `error` event with no listener, which ends the process. */
const read = defineTool({
  name: "read",
  effect: "read",
  run: (path) => new Promise((resolve) => createReadStream(path).on("end", resolve).resume()),
});
const wait = defineTool({
  name: "wait",
  effect: "read",
  run: async (_, { signal }) => (await fetch(TEST_SERVICE_URL, { method: "POST", body: "{}", signal })).json(),
});

const reader = defineAgent({
  role: "reader",
  tools: [read, wait],
  run: (ctx, path) => ctx.call(path ? read : wait, path),
});

/** It holds its input while it waits; or, for a number, that many numbers which it has made by itself. */
const filer = defineAgent({
  role: "filer",
  async run(ctx, input) {
    const held = typeof input === "number" ? Array(input).fill(0.5) : input;
    await ctx.approval({ summary: "File it?" });
    return held.length;
  },
});

export default defineFleet({
  name: TEST_FLEET,
  retentionMs: TEST_RETENTION_MS && Number(TEST_RETENTION_MS),
  agents: [reader, filer, defineAgent({ role: "echo", run: (_, input) => input })],
});
