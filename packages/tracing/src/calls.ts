import { type Attributes, context, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import {
  type EmbedderEntry,
  type ModelEntry,
  type ModelReply,
  type ModelRequest,
  type TracedRun,
  toUserUnit,
} from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import type { Report } from "@purser/store/agent/turns";
import * as names from "./names.js";
import { contextOf, isTracing, startSpan } from "./tracer.js";

/** The instance that makes a call. */
type Caller = TracedRun & { id: string };

const wantsContent = (): boolean => process.env[names.CONTENT_VARIABLE]?.toLowerCase() === "true";

/** Only the code: a message may quote a prompt. */
export function markFailed(span: Span, code: string): void {
  span.setAttribute("error.type", code).setStatus({ code: SpanStatusCode.ERROR });
}

async function inSpan<Result extends Report>(
  caller: Caller,
  { name, attributes }: names.Naming,
  kind: SpanKind,
  perform: () => Promise<Result>,
  describe: (report: Result, value: unknown) => Attributes,
): Promise<Result> {
  const parent = contextOf(caller, caller.id);
  const span = startSpan(name, { kind, attributes: { ...attributes, "purser.run.id": caller.runId } }, parent);
  try {
    const report = await context.with(trace.setSpan(parent, span), perform);
    const outcome: Outcome | undefined = report.outcome && JSON.parse(report.outcome);
    if (!outcome || outcome.error)
      markFailed(span, outcome?.error?.code ?? (report.pause ? "rate_limited" : "interrupted"));
    span.setAttributes(describe(report, outcome?.error ? undefined : outcome?.value));
    return report;
  } finally {
    span.end();
  }
}

/** One try of a model call. `finishReason` is absent if no reply began. */
interface Chat {
  report: Report;
  finishReason?: string;
  reasoningTokens?: number;
}

/** Gives one try of a model call its span. A replay makes no try, and so no span. */
export async function traceChat(
  caller: Caller,
  entry: ModelEntry,
  request: ModelRequest,
  perform: () => Promise<Chat>,
): Promise<Report> {
  if (!isTracing()) return (await perform()).report;
  let chat: Chat | undefined;
  const send = async (): Promise<Report> => {
    chat = await perform();
    return chat.report;
  };
  return inSpan(caller, names.chatSpan(entry, request), SpanKind.CLIENT, send, ({ usage, cost, estimated }, reply) => ({
    ...(usage && names.usageAttributes(usage, chat?.reasoningTokens)),
    ...(chat?.finishReason && names.finishAttributes(chat.finishReason)),
    ...(wantsContent() && names.chatContent(request, reply as ModelReply | undefined)),
    "purser.spent.usd": cost?.usd && toUserUnit("usd", cost.usd),
    "purser.estimated": cost && !estimated ? undefined : true,
  }));
}

export function traceEmbeddings(caller: Caller, entry: EmbedderEntry, perform: () => Promise<Report>): Promise<Report> {
  if (!isTracing()) return perform();
  return inSpan(caller, names.embeddingsSpan(entry), SpanKind.CLIENT, perform, ({ usage, cost }) => ({
    "gen_ai.usage.input_tokens": usage?.input,
    "purser.spent.usd": cost?.usd && toUserUnit("usd", cost.usd),
  }));
}

export function traceTool<Result extends Report>(
  caller: Caller,
  call: { tool: string; callId: string; args: string | undefined },
  perform: () => Promise<Result>,
): Promise<Result> {
  if (!isTracing()) return perform();
  return inSpan(caller, names.toolSpan(call.tool, call.callId), SpanKind.INTERNAL, perform, (_, result) =>
    wantsContent() ? names.toolContent(call.args, result) : {},
  );
}
