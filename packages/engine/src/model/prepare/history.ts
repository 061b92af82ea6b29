import { type AssistantPart, digest, type Message, type ProviderOptions } from "@purser/core";
import type { Dialect } from "../dialects/dialect.js";
import type { MessageHashes } from "./hashes.js";
import { stampOf } from "./stamp.js";

/** Whom a history is being sent to. */
export interface Reader {
  dialect: Dialect;
  options: ProviderOptions;
  /** Hashes of the model, of the provider's tools that it has, and of all that comes before the messages. */
  model: string;
  tools: string | undefined;
  preamble: string;
  /** The request may end with a reply, and not only with one that this model paused. */
  mayEndInReply: boolean;
}

export interface History {
  messages: Message[];
  /** For each message, a hash of the conversation up to and including it. */
  keys: string[];
  /** For each message, a hash of it alone. */
  hashes: string[];
}

export const nextKey = (key: string, messageHash: string): string => digest(key + messageHash);
export const prefixOf = (preamble: string, key: string): string => digest(preamble + key).slice(0, 16);

const isBlank = (text: string): boolean => !/\S/.test(text);

/** The ids of the provider's own calls that have both halves, or whose result the provider has yet to give. */
function wholeProviderCalls(messages: readonly Message[]): Set<string> {
  const [asked, whole] = [new Set<string>(), new Set<string>()];
  const last = messages.findLast(({ role }) => role !== "tool");
  for (const message of messages) {
    for (const part of message.role === "assistant" && typeof message.content !== "string" ? message.content : []) {
      if (part.type === "provider_call") (message === last ? whole : asked).add(part.id);
      if (part.type === "provider_result" && asked.has(part.id)) whole.add(part.id);
    }
  }
  return whole;
}

/** What of a reply is valid for this reader, at the place that `key` names. */
function validParts(parts: AssistantPart[], reader: Reader, key: string, wholeCalls: Set<string>): AssistantPart[] {
  const { dialect, model, tools, preamble, options } = reader;
  const kept = parts.flatMap((part): AssistantPart | [] => {
    const stamp = stampOf(part);
    // A part with no stamp is the user's own, or from a journal of format 1. A provider passes over options that are not its own.
    const isOwn = !stamp || stamp.model === model;
    if (part.type === "reasoning")
      return isOwn && (!dialect.bindsThinking || stamp?.prefix === prefixOf(preamble, key)) ? part : [];
    if (part.type === "text" && isBlank(part.text)) return [];
    // A text's citations point into the results of the provider's tools.
    const isValid = isOwn && (part.type === "tool_call" || !stamp?.tools || stamp.tools === tools);
    if (part.type === "provider_call" || part.type === "provider_result")
      return isValid && wholeCalls.has(part.id) ? part : [];
    return isValid ? part : { ...part, providerOptions: undefined };
  });
  const own = dialect.ownReply(kept, options);
  return own.some(({ type }) => type !== "reasoning") ? own : [];
}

/** Providers refuse blank text, and a message with nothing in it. */
function withoutBlanks(message: Extract<Message, { role: "user" }>): Message {
  const { content } = message;
  const said =
    typeof content === "string" ? content : content.filter((part) => part.type !== "text" || !isBlank(part.text));
  return (typeof said === "string" ? isBlank(said) : said.length === 0)
    ? { role: "user", content: "(empty)" }
    : { ...message, content: said };
}

function isOwnPause({ content }: Extract<Message, { role: "assistant" }>, { model }: Reader): boolean {
  return (
    typeof content !== "string" && content.some((part) => stampOf(part)?.isPaused && stampOf(part)?.model === model)
  );
}

/** A conversation without what this reader would refuse, whichever models and prompts it has been through. */
export function historyFor(reader: Reader, given: readonly Message[], hashes: MessageHashes): History {
  const history: History = { messages: [], keys: [], hashes: [] };
  const wholeCalls = wholeProviderCalls(given);
  const key = (): string => history.keys.at(-1) ?? reader.model;
  function add(message: Message): void {
    const hash = hashes.of(message, history.keys.length);
    history.keys.push(nextKey(key(), hash));
    history.hashes.push(hash);
    history.messages.push(message);
  }

  function openTurn(): void {
    const last = history.messages.at(-1);
    if (last?.role === "assistant" && !reader.mayEndInReply && !isOwnPause(last, reader))
      add({ role: "user", content: "Continue." });
  }

  if (given[0]?.role !== "user") add({ role: "user", content: "Begin." });
  for (const message of given) {
    // A reply that follows another was asked for in the same way, and some providers refuse the two side by side.
    if (message.role === "assistant") openTurn();
    if (message.role !== "assistant") add(message.role === "user" ? withoutBlanks(message) : message);
    else if (typeof message.content !== "string") {
      const content = validParts(message.content, reader, key(), wholeCalls);
      if (content.length > 0) add({ role: "assistant", content });
    } else if (!isBlank(message.content)) add(message);
  }
  openTurn();
  return history;
}
