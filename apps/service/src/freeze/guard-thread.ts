// Runs beside the main thread: see guard.ts. It imports little, since every process pays for its start.
import { write } from "node:fs";
import type { Runtime } from "node:inspector";
import { Socket } from "node:net";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { workerData } from "node:worker_threads";
import type { GuardData } from "./guard.js";
import { isFrozen, LOOK_MS, patienceMs } from "./patience.js";

/** For what may never answer: a main thread that is in native code, or a log that nobody reads. */
const ANSWER_MS = 1_000;
/** pino's number for it. */
const FATAL = 60;

const { missedLooks, leaseMs, logFields, pulseFd }: GuardData = workerData;

/**
 * Only the main thread knows whether its inspector is open. It answers this even at a breakpoint or in an endless
 * loop, so a debugger that was attached after the last look counts too.
 */
async function isInspected(): Promise<boolean> {
  const { Session } = await import("node:inspector");
  const session = new Session();
  session.connectToMainThread();
  try {
    const question = { expression: 'require("node:inspector").url() !== undefined', includeCommandLineAPI: true };
    const answer = new Promise<boolean>((resolve) =>
      session.post("Runtime.evaluate", question, (_, reply) =>
        resolve((reply as Runtime.EvaluateReturnType | undefined)?.result.value === true),
      ),
    );
    return await Promise.race([answer, sleep(ANSWER_MS, false)]);
  } finally {
    session.disconnect();
  }
}

/** The logger is of no use here, as a thread's `process.stderr` goes through the main thread. */
async function logFatal(msg: string): Promise<void> {
  const line = { level: FATAL, time: Date.now(), pid: process.pid, hostname: hostname(), ...logFields, msg };
  await Promise.race([new Promise((resolve) => write(2, `${JSON.stringify(line)}\n`, resolve)), sleep(ANSWER_MS)]);
}

async function untilFrozen(): Promise<void> {
  for (;;) {
    await sleep(LOOK_MS);
    if (!isFrozen(Atomics.add(missedLooks, 0, 1) + 1, leaseMs)) continue;
    // Node can be built without an inspector.
    if (await isInspected().catch(() => false)) Atomics.store(missedLooks, 0, 0);
    else if (isFrozen(Atomics.load(missedLooks, 0), leaseMs)) return;
  }
}

if (pulseFd !== undefined) {
  const pulse = new Socket({ fd: pulseFd });
  pulse.on("error", () => {}).pipe(pulse);
}
await untilFrozen();
if (logFields) {
  await logFatal(
    `This process is killing itself: its event loop has been blocked for over ${patienceMs(leaseMs)} ms. ` +
      "Look for an endless loop, a slow regular expression or a long synchronous call. " +
      "If a handler or tool needs that long, raise the fleet's leaseMs.",
  );
}
// In a thread, `process.exit` would end only the thread.
process.kill(process.pid, "SIGKILL");
