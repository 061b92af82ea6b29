import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { defineAgent, defineFleet, defineMemory } from "purser";
import { scriptedEmbedder } from "purser/testing";
import { seeded } from "../figures.js";

const dimensions = Number(process.env.BENCH_DIMENSIONS);
const notes = defineMemory({ name: "notes", scope: "fleet", embedder: dimensions ? "embedder" : undefined });
const embedder = scriptedEmbedder((text) => Array.from({ length: dimensions }, seeded(text)).map((lot) => lot - 0.5));

function clocks(): { ms: number; cpuMs: number } {
  const { user, system } = process.cpuUsage();
  return { ms: performance.now(), cpuMs: (user + system) / 1_000 };
}

let [lastTick, blockMs] = [performance.now(), 0];
function tick(): void {
  blockMs = Math.max(blockMs, performance.now() - lastTick);
  lastTick = performance.now();
}
setInterval(tick, 5).unref();

const searcher = defineAgent({
  role: "searcher",
  memory: { read: [notes] },
  async run(ctx, text) {
    [lastTick, blockMs] = [performance.now(), 0];
    const before = clocks();
    const hits = await ctx.memory(notes).search(text);
    const after = clocks();
    tick();
    return { found: hits.length, ms: after.ms - before.ms, cpuMs: after.cpuMs - before.cpuMs, blockMs };
  },
});

const weigher = defineAgent({
  role: "weigher",
  run() {
    setFlagsFromString("--expose-gc");
    // Buffers are freed by the collection after the one that finds them dead.
    runInNewContext("gc(); gc()");
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  },
});

export default defineFleet({ name: "bench", agents: [searcher, weigher], models: { embedder: { model: embedder } } });
