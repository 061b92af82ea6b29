import type { Duplex } from "node:stream";
import { isFrozen, LOOK_MS } from "@purser/service";

/**
 * Calls `onSilent` if a child stops echoing on `socket`. A child whose event loop is blocked kills itself from another
 * thread, but one that is stopped as a whole, as by SIGSTOP, cannot. That thread is what echoes, so a breakpoint or
 * Redis being away makes no difference here.
 */
export function watchPulse(socket: Duplex, leaseMs: number, onSilent: () => void): void {
  let missedLooks = 0;
  const timer = setInterval(() => {
    if (missedLooks++ === 0) socket.write(".");
    if (!isFrozen(missedLooks, leaseMs)) return;
    clearInterval(timer);
    onSilent();
  }, LOOK_MS).unref();
  socket.on("data", () => {
    missedLooks = 0;
  });
  socket.on("error", () => {}).once("close", () => clearInterval(timer));
}
