import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";

const MIB = 2 ** 20;

/**
 * The bytes that long-lived objects may take before the process dies. V8 tells only the whole heap's limit, which
 * includes three spaces for new objects. Those are a small share of it, unless a flag has sized one part alone.
 */
export function lastingHeapBytes(
  flags: string = [process.env.NODE_OPTIONS, ...process.execArgv].join(" "),
  whole: number = getHeapStatistics().heap_size_limit,
  memory: number = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY),
): number {
  const flag = (name: string): number =>
    Number([...flags.replaceAll("_", "-").matchAll(new RegExp(`--${name}[= ]"?([\\d.]+)`, "g"))].at(-1)?.[1] ?? 0);
  const stated = (flag("max-old-space-size-percentage") / 100) * memory || flag("max-old-space-size") * MIB;
  // V8 rounds each of the three up to a power of two.
  return stated || whole - 3 * MIB * 2 ** Math.ceil(Math.log2(flag("max-semi-space-size")));
}
