import { z } from "zod";
import { digest } from "../values/payload.js";

/** A run, and the W3C trace context of whoever started it. */
export interface TracedRun {
  runId: string;
  traceparent?: string;
}

export const traceparentSchema = z.string().regex(/^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/, {
  error: "expected a W3C traceparent, such as 00-<32 hex digits>-<16 hex digits>-01",
});

export const CLIENT = "@client";

/** An agent's span outlives any one process, so its ids are computed and not drawn. The client's is the run's own. */
export function spanIdsOf({ runId, traceparent }: TracedRun, agent: string): { traceId: string; spanId: string } {
  const owner = agent.startsWith("@") ? CLIENT : agent;
  return { traceId: traceparent?.split("-")[1] ?? digest(runId), spanId: digest([runId, owner]).slice(0, 16) };
}

export function traceparentOf(run: TracedRun, agent: string): string {
  const { traceId, spanId } = spanIdsOf(run, agent);
  return `00-${traceId}-${spanId}-${run.traceparent?.split("-")[3] ?? "01"}`;
}
