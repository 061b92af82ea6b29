import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { AssistantPart, LanguageModel, ReplySource, Usage } from "@purser/core";
import type { Reporter } from "../../runtime/step.js";
import type { Dialect, Ending } from "../dialects/dialect.js";
import { askingForUsage } from "../dialects/index.js";
import { keepingDigits } from "./arguments.js";
import { Gatherer } from "./gather.js";
import { type Finish, isCount, type Reported, usageOf } from "./usage.js";

/** All that came of one request, however it ended. */
export interface Streamed {
  content: AssistantPart[];
  sources: ReplySource[];
  ending: Ending;
  finishReason: string;
  /** Why it is `broken`. */
  error?: unknown;
  /** The provider's last word on it. */
  usage?: Reported;
  /** What the provider counted its input at when it began. */
  early?: Usage;
  /** The provider accepted the request and began a stream. */
  hadStarted: boolean;
  bytes: number;
  openMs: number;
  /** How long nothing had come when it ended. */
  silentMs: number;
}

const BY_SDK_REASON: Record<string, Ending> = {
  stop: "whole",
  "tool-calls": "whole",
  length: "cut_off",
  "content-filter": "refused",
};

/** A reason that nobody knows does not show that the reply is whole. */
function endingOf({ finishReason: { unified, raw = "" } }: Finish, { endings, namesOnlyShortfalls }: Dialect): Ending {
  const own = [raw, raw?.toLowerCase()].find((reason) => Object.hasOwn(endings, reason));
  const ending = (own && endings[own]) || (BY_SDK_REASON[unified] ?? "broken");
  return ending === "whole" && raw && namesOnlyShortfalls ? "broken" : ending;
}

/** Makes one request. It returns as soon as `abortSignal` aborts, whether or not the model heeds it. */
export async function streamReply(
  model: LanguageModel,
  dialect: Dialect,
  options: LanguageModelV3CallOptions & { abortSignal: AbortSignal },
  reporter: Reporter | undefined,
): Promise<Streamed> {
  const { abortSignal: signal } = options;
  const gatherer = new Gatherer(reporter);
  const startedAt = performance.now();
  let heardAt = startedAt;
  let refusal = "";
  const seen: Pick<Streamed, "ending" | "finishReason" | "hadStarted" | "error" | "usage" | "early"> = {
    ending: "broken",
    finishReason: "error",
    hadStarted: false,
  };

  function readChunk(chunk: unknown): void {
    const { input, refusal: refused } = dialect.readChunk?.(chunk ?? {}) ?? {};
    if (typeof refused === "string") refusal += refused;
    if (!input || !Object.values(input).every(isCount)) return;
    const { fresh, cacheRead, cacheWrite } = input;
    if (fresh + cacheRead + cacheWrite > 0)
      seen.early = { input: fresh + cacheRead + cacheWrite, output: 0, cacheRead, cacheWrite };
  }

  function finish(part: Finish): void {
    const { unified, raw } = part.finishReason;
    const ending = seen.error ? "broken" : endingOf(part, dialect);
    const mayBePartial =
      ending === "broken" && ((unified as string) === "interrupted" || (!raw && dialect.reportsUsageEarly));
    Object.assign(seen, { ending: ending === "whole" && refusal ? "refused" : ending, finishReason: unified });
    if (!mayBePartial) seen.usage = usageOf(part, dialect);
    if (raw && ending === "broken") seen.error ??= new Error(`The reply ended with "${raw}", and may not be whole.`);
  }

  async function read(): Promise<void> {
    const sender = askingForUsage(options.tools ? keepingDigits(model) : model) as unknown as LanguageModelV3;
    const { stream } = await sender.doStream({ ...options, includeRawChunks: dialect.readChunk && true });
    seen.hadStarted = true;
    for await (const part of stream as unknown as AsyncIterable<LanguageModelV3StreamPart>) {
      signal.throwIfAborted();
      heardAt = performance.now();
      if (part.type === "finish") return finish(part);
      // Usage may still follow an error.
      if (part.type === "error") seen.error ??= part.error;
      else if (part.type === "raw") readChunk(part.rawValue);
      else gatherer.add(part);
    }
  }

  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  await Promise.race([read(), aborted]).catch((error) => {
    seen.error ??= error;
  });
  if (seen.ending === "broken") seen.error ??= new Error("The reply broke off before its end.");
  const { content, sources, bytes } = gatherer;
  // Some packages pass over the field in which a model declines.
  if (refusal && !content.some(({ type }) => type === "text")) content.push({ type: "text", text: refusal });
  const now = performance.now();
  return { ...seen, content, sources, bytes, openMs: now - startedAt, silentMs: now - heardAt };
}
