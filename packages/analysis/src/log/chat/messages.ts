import { digest, quoteNumbers } from "@purser/core";
import { type Fields, isFields, textOf } from "../envelope.js";
import { wordsIn } from "../payloads.js";
import { cues } from "../suspects/cues.js";

export interface Call {
  id: unknown;
  name: string;
  args: unknown;
}

export interface Result {
  /** Of its call. */
  id: unknown;
  value: unknown;
  isError: boolean;
}

/** What a message holds, in OpenAI's form, Anthropic's, the AI SDK's or OpenTelemetry's. */
export interface Content {
  text: string;
  calls: Call[];
  results: Result[];
}

const CALLS = ["tool_use", "tool_call", "tool-call"];
const RESULTS = ["tool_result", "tool_call_response", "tool-result"];

export function isMessage(value: unknown): value is Fields {
  if (!isFields(value)) return false;
  return typeof value.role === "string" || (typeof value.name === "string" && "content" in value);
}

export function roleIn({ role }: Fields): string {
  return textOf(role).trim().toLowerCase();
}

export function isChat(value: unknown): value is Fields[] {
  return Array.isArray(value) && value.every(isMessage);
}

/** The same for two spellings of one JSON value. */
export function meaningOf(value: unknown): string {
  try {
    return digest(typeof value === "string" ? JSON.parse(quoteNumbers(value)) : value);
  } catch {
    return digest(value);
  }
}

/** A result's text. That of a list of text parts is their words, so that an error's first words come first. */
export function resultText(value: unknown): string {
  const isParts = Array.isArray(value) && value.length > 0 && value.every((part) => part?.type === "text");
  if (isParts) return value.map((part) => textOf(part.text ?? part.content)).join("\n");
  if (!isFields(value)) return value == null ? "" : textOf(value);
  const json = textOf(value);
  if (!Object.values(value).some((field) => typeof field === "string" && field.includes("\n"))) return json;
  // JSON would hide a traceback's lines, and the words alone a field such as `error` or `exitCode`.
  const failure = cues.failedOpening(json) ?? cues.failedCommand(json);
  return failure ? `${failure}\n${wordsIn(value)}` : wordsIn(value);
}

function callsBeside({ tool_calls, function_call }: Fields): Call[] {
  const calls = Array.isArray(tool_calls) && tool_calls.length > 0 ? tool_calls : [{ function: function_call }];
  return calls
    .filter(isFields)
    .flatMap(({ id, function: called }) =>
      isFields(called) ? { id: id ?? undefined, name: textOf(called.name), args: called.arguments } : [],
    );
}

function resultOf(part: Fields): Result {
  const output = isFields(part.output) ? part.output : {};
  return {
    id: part.tool_use_id ?? part.toolCallId ?? part.id ?? undefined,
    value: part.content ?? part.response ?? part.result ?? output.value,
    isError: part.is_error === true || part.isError === true || textOf(output.type).startsWith("error"),
  };
}

export function contentOf(message: Fields): Content {
  const body = message.content ?? message.parts;
  const parts: unknown[] = Array.isArray(body) ? body : [body];
  const content: Content = { text: "", calls: callsBeside(message), results: [] };
  const texts: string[] = [];
  for (const part of parts) {
    const type = isFields(part) ? part.type : undefined;
    if (!isFields(part) || typeof type !== "string") texts.push(wordsIn(part));
    else if (type.endsWith("text")) texts.push(textOf(part.text ?? part.content));
    else if (RESULTS.includes(type)) content.results.push(resultOf(part));
    else if (CALLS.includes(type)) {
      const id = part.id ?? part.toolCallId ?? undefined;
      content.calls.push({
        id,
        name: textOf(part.name ?? part.toolName),
        args: part.input ?? part.arguments ?? part.args,
      });
    }
  }
  if (["tool", "function"].includes(roleIn(message)) && content.results.length === 0) {
    const isError = message.is_error === true || message.status === "error";
    return { ...content, results: [{ id: message.tool_call_id ?? undefined, value: body, isError }] };
  }
  return { ...content, text: texts.join("\n") };
}
