import { hash } from "node:crypto";
import { stringify } from "safe-stable-stringify";
import { z } from "zod";
import type { Limits } from "../definitions/limits.js";
import { PurserError } from "../errors.js";

type PayloadLimits = Pick<Limits, "payloadBytes" | "payloadDepth">;

/**
 * The JSON text of a value that comes back from storage unchanged; `undefined` for `undefined`.
 * A Date or a Map is refused, not converted, or a handler would meet one type at first and another in replay.
 */
export function encodePayload(value: unknown, subject: string, limits: PayloadLimits): string | undefined {
  if (value === undefined) return undefined;
  const path: (string | number)[] = [];
  let leastBytes = 0;

  const overLimit = (code: string, problem: string, option: string): PurserError =>
    new PurserError(code, `${subject} is ${problem}. Pass a reference to it instead, or raise limits.${option}.`, {
      stopReason: "limit_reached",
    });
  const tooLarge = (): PurserError =>
    overLimit("payload_too_large", `over the limit of ${limits.payloadBytes} bytes`, "payloadBytes");

  function check(item: unknown): void {
    // Counting on the way refuses a huge value before any of it is copied.
    leastBytes += typeof item === "string" ? item.length + 2 : 1;
    if (leastBytes > limits.payloadBytes) throw tooLarge();
    const foreign = describeNonJson(item);
    if (foreign) {
      const where = path.length > 0 ? ` at ${z.core.toDotPath(path)}` : "";
      throw new PurserError(
        "not_json",
        `${subject} holds ${foreign}${where}, which JSON cannot store. Use strings, numbers, arrays and plain objects.`,
      );
    }
    if (typeof item !== "object" || item === null) return;
    if (path.length >= limits.payloadDepth) {
      const problem = `circular, or nested deeper than the limit of ${limits.payloadDepth} levels`;
      throw overLimit("payload_too_deep", problem, "payloadDepth");
    }
    for (const [key, child] of Array.isArray(item) ? item.entries() : Object.entries(item)) {
      path.push(key);
      if (child !== undefined) check(child);
      path.pop();
    }
  }

  check(value);
  const text = JSON.stringify(value);
  if (Buffer.byteLength(text) > limits.payloadBytes) throw tooLarge();
  return text;
}

const NO_LIMITS = { payloadBytes: Number.POSITIVE_INFINITY, payloadDepth: 1_000 };

/** Whether a value would come back from storage unchanged, whatever its size. */
export function isJson(value: unknown): boolean {
  try {
    return encodePayload(value, "", NO_LIMITS) !== undefined;
  } catch {
    return false;
  }
}

function describeNonJson(value: unknown): string | undefined {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return undefined;
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (typeof value !== "object") return `a ${typeof value}`;
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
  return isPlain ? undefined : `an instance of ${value.constructor.name}`;
}

/** A hash of JSON that does not depend on the order of keys. 128 bits, in hex. */
export function digest(value: unknown): string {
  return hash("sha256", stringify(value) ?? "").slice(0, 32);
}
