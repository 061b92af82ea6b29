import type { Call, RecordedMessage, RecordedRequest } from "@purser/core";
import { count, formatBudget, formatCount, indented, valueLines } from "./format.js";

type Part = Exclude<Exclude<RecordedMessage, { role: "gone" }>["content"], string>[number];

const MARGIN = "assistant".length;

/** Each line has the margin, so no text can pass for Purser's words. */
function quoted(label: string, value: unknown): string[] {
  return valueLines(value).map((line, at) => `${(at === 0 ? label : "").padEnd(MARGIN)} │ ${line}`);
}

function partLines(label: string, part: Part): string[] {
  switch (part.type) {
    case "text":
      return quoted(label, part.text);
    case "reasoning":
      return quoted("reasoning", part.text || "(hidden by the provider)");
    case "file":
      return quoted("file", [part.filename, part.mediaType, part.ref].filter(Boolean).join("  "));
    case "tool_call":
    case "provider_call":
      return quoted("calls", `${part.name} ${JSON.stringify(part.args)}`);
    default:
      return quoted(part.isError ? "error" : "result", `${part.name}: ${valueLines(part.result).join("\n")}`);
  }
}

function messageLines(message: RecordedMessage): string[] {
  if (message.role === "gone") return ["(a message of a thread that has been deleted)"];
  const { role, content } = message;
  return typeof content === "string" ? quoted(role, content) : content.flatMap((part) => partLines(role, part));
}

function amountsOf({ tokens, usd }: Call["cost"]): string {
  return formatBudget({ tokens: tokens || undefined, usd: usd || undefined });
}

function figuresOf({ usage, hold, cost, estimated, reply }: Call): string[] {
  const [read, written] = [usage?.cacheRead, usage?.cacheWrite];
  const figures = [
    usage && `${formatCount(usage.input)} tokens in, ${formatCount(usage.output)} out`,
    (read || written) && `cache: ${formatCount(read ?? 0)} read, ${formatCount(written ?? 0)} written`,
    amountsOf(hold) && `held ${amountsOf(hold)}`,
    amountsOf(cost) && `cost ${amountsOf(cost)}${estimated ? " (estimated)" : ""}`,
    reply && `finish reason: ${reply.finishReason}`,
  ].filter(Boolean);
  return figures.length > 0 ? [figures.join("; ")] : [];
}

/** A run's calls in order. What an agent's last request had too is left out. */
export class CallsView {
  private readonly shown = new Map<string, string>();
  private firstAt: number | undefined;

  linesOf(call: Call): string[] {
    const { id, agent, kind, name, state, attempt, startedAt, endedAt, request, reply, error } = call;
    this.firstAt ??= startedAt;
    const facts = [
      state.replace("_", " "),
      attempt > 1 && `attempt ${attempt}`,
      `at ${((startedAt - this.firstAt) / 1_000).toFixed(2)} s`,
      endedAt !== null && state !== "unrecorded" && `took ${formatCount(endedAt - startedAt)} ms`,
      id,
    ];
    const body = [
      ...figuresOf(call),
      ...(request ? this.requestLines(agent, request) : []),
      ...quoted("arguments", call.args),
      ...(reply?.content.flatMap((part) => partLines("reply", part)) ?? []),
      ...quoted("partial", call.partial),
      ...quoted("result", call.result),
      ...quoted("error", error && `${error.code}: ${error.message}`),
    ];
    return [`${agent} → ${kind} ${name} (${facts.filter(Boolean).join(", ")})`, ...indented(body), ""];
  }

  private requestLines(agent: string, request: RecordedRequest): string[] {
    const { provider, modelId, system, tools, providerTools = [], settings, toolChoice, outputSchema } = request;
    const head = {
      settings: `${provider} ${modelId} ${JSON.stringify({ ...settings, toolChoice })}`,
      tools: [...tools, ...providerTools].map(({ name }) => name).join(", "),
      schema: JSON.stringify(outputSchema) ?? "",
      system: system ?? "",
    };
    const changes = Object.entries(head).flatMap(([label, text]) => {
      const before = this.shown.get(`${label} ${agent}`) ?? "";
      this.shown.set(`${label} ${agent}`, text);
      return text === before ? [] : quoted(label, text || "(none)");
    });
    const skipped = request.skipped > 0 ? [`(${count(request.skipped, "earlier message")})`] : [];
    return [...changes, ...skipped, ...request.messages.flatMap(messageLines)];
  }
}
