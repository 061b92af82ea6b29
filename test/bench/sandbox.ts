// A worker's memory while a command prints, and the time that a command takes to start.
import { median } from "./speed/load.mjs";
import { msOf, onStage, peakBytes } from "./stage.js";

const MIB = 2 ** 20;
const OUTPUTS_MB = [1, 128, 1_024];
const STARTS = 11;

await onStage("./sandbox-fleet.mjs", async ({ worker, run }) => {
  const started = await worker();
  const startsMs = [];
  while (startsMs.length < STARTS) startsMs.push(await msOf(() => run("shell", "true")));
  console.log(`A run of one empty command: ${median(startsMs).toFixed(0)} ms (median of ${STARTS})`);
  console.log(`The worker's peak memory so far: ${(peakBytes(started) / MIB).toFixed(0)} MB`);
  for (const mb of OUTPUTS_MB) {
    // Random, since equal pieces would be stored once.
    const command = `base64 /dev/urandom | head -c ${mb}M`;
    const ms = await msOf(async () => {
      const { exitCode, note } = await run("shell", command);
      if (exitCode !== 0) throw new Error(`The command failed. ${note}`);
    });
    console.log(`After printing ${mb} MB in ${(ms / 1000).toFixed(1)} s: ${(peakBytes(started) / MIB).toFixed(0)} MB`);
  }
});
