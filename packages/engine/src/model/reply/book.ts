import { type Amounts, type AssistantPart, DIMENSIONS, type ModelEntry } from "@purser/core";
import type { Report } from "@purser/store/agent/turns";
import { type Bound, holdOfTool } from "../bound/bound.js";
import { costOf, feeOf, sum } from "../bound/cost.js";
import { type Tariff, tariffOf } from "../bound/tariff.js";
import type { Streamed } from "./stream.js";
import type { Reported } from "./usage.js";

export type Booking = Pick<Report, "cost" | "estimated" | "usage">;

/** With no cost, the script books the whole hold. */
const WHOLE_HOLD: Booking = {};
/** A provider takes a moment to notice that its client has gone. */
const NOTICE_MS = 1_000;
/** After this long the connection may be dead, and its closing would then reach nobody. */
const SILENT_MS = 30_000;

/** The fees for the provider's own tools. A tool that was used, and whose fee is not known, is booked at its `cost`. */
function toolFees(
  { request, dialect }: Bound,
  tariff: Tariff,
  content: AssistantPart[],
  { searches }: Reported,
): { known: Amounts; estimated: Amounts } {
  const { fees } = tariff;
  const uses = { search: 0, fileSearch: 0 };
  const unknown = (request.providerTools ?? []).flatMap((tool) => {
    const calls = content.filter((part) => part.type === "provider_call" && part.name === tool.name).length;
    const [, fee] = dialect.toolFees.find(([id]) => id.test(tool.id)) ?? [];
    if (fee === "none") return [];
    if (fee && fees[fee] !== undefined) {
      uses[fee] += calls;
      return [];
    }
    // Not every provider shows its tool's calls.
    const wasUsed = calls > 0 || !fee || (searches ?? 0) > 0;
    return wasUsed ? { usd: holdOfTool(tool, tariff).usd } : [];
  });
  const known = sum(feeOf(searches ?? uses.search, fees.search ?? 0), feeOf(uses.fileSearch, fees.fileSearch ?? 0));
  return { known, estimated: sum(...unknown) };
}

/** A call whose usage the provider reported; otherwise its whole hold. */
export function bookReported(entry: ModelEntry, bound: Bound, { usage: reported, content }: Streamed): Booking {
  if (!reported) return WHOLE_HOLD;
  const { input, output, cacheRead, cacheWrite, serviceTier } = reported;
  const tariff = serviceTier
    ? tariffOf(entry, bound.dialect, bound.request.providerOptions ?? {}, serviceTier)
    : bound.tariff;
  const longWrite = reported.longWrite ?? (bound.hasLongWrites ? cacheWrite : 0);
  const { known = {}, estimated = {} } = tariff ? toolFees(bound, tariff, content, reported) : {};
  return {
    usage: { input, output, cacheRead, cacheWrite },
    cost: sum(costOf({ ...reported, longWrite }, tariff), known, estimated),
    estimated: estimated.usd ? estimated : undefined,
  };
}

/** A call that this worker closed, or that its provider gave up: the most that it can have used while it was open. */
export function bookClosed(bound: Bound, limit: number, { early, bytes, openMs, silentMs }: Streamed): Booking {
  const { tokensPerSecondUntilClosed: rate } = bound.dialect;
  if (rate === undefined || silentMs > SILENT_MS) return WHOLE_HOLD;
  const output = Math.min(Math.max(bytes, Math.ceil((rate * (openMs + NOTICE_MS)) / 1_000)), bound.outputAt(limit));
  // The provider's own tools add input as they go, so its first count says too little then.
  if (!early || bound.request.providerTools?.length) {
    const cost = bound.costWith(output);
    return { cost, estimated: cost };
  }
  const input = { ...early, longWrite: bound.hasLongWrites ? early.cacheWrite : 0 };
  const [confirmed, cost] = [costOf(input, bound.tariff), costOf({ ...input, output }, bound.tariff)];
  const estimated = Object.fromEntries(DIMENSIONS.map((name) => [name, (cost[name] ?? 0) - (confirmed[name] ?? 0)]));
  return { cost, estimated, usage: early };
}
