import { z } from "zod";
import type { ModelSettings, ProviderOptions } from "../definitions/settings.js";
import type { Cost } from "../run/budget.js";

/** What a provider needs to see again on later calls, such as a thinking block's signature. */
interface FromProvider {
  providerOptions?: ProviderOptions;
}

export interface TextPart extends FromProvider {
  type: "text";
  text: string;
}

export interface FilePart extends FromProvider {
  type: "file";
  mediaType: string;
  /** Base64. */
  data: string;
  filename?: string;
}

export interface ReasoningPart extends FromProvider {
  type: "reasoning";
  text: string;
}

export interface ToolCallPart extends FromProvider {
  type: "tool_call";
  id: string;
  name: string;
  /** The model's arguments; their raw text if that was not JSON. */
  args: unknown;
  /** Why the call is not made: it has a number that parsing would change, which `args` holds as a string. */
  problem?: string;
}

export interface ToolResultPart {
  type: "tool_result";
  id: string;
  name: string;
  result: unknown;
  isError?: boolean;
}

/** A call of a tool that the provider ran itself. */
export interface ProviderCallPart extends Omit<ToolCallPart, "type"> {
  type: "provider_call";
}

export interface ProviderResultPart extends Omit<ToolResultPart, "type">, FromProvider {
  type: "provider_result";
}

export type AssistantPart = TextPart | ReasoningPart | ToolCallPart | ProviderCallPart | ProviderResultPart;

export function textOf(parts: readonly AssistantPart[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** A page or document that a provider's tool drew on. */
export interface ReplySource {
  url?: string;
  title?: string;
  filename?: string;
}

/** One message of a conversation. Plain JSON: it can be stored and passed back to `generate`. */
export type Message =
  | { role: "user"; content: string | (TextPart | FilePart)[] }
  | { role: "assistant"; content: string | AssistantPart[] }
  | { role: "tool"; content: ToolResultPart[] };

const content = (...types: [string, ...string[]]): z.ZodType => z.array(z.looseObject({ type: z.enum(types) }));
export const messageSchema = z.discriminatedUnion(
  "role",
  [
    z.object({ role: z.literal("user"), content: content("text", "file").or(z.string()) }),
    z.object({
      role: z.literal("assistant"),
      content: content("text", "reasoning", "tool_call", "provider_call", "provider_result").or(z.string()),
    }),
    z.object({ role: z.literal("tool"), content: content("tool_result") }),
  ],
  { error: 'expected the role "user", "assistant" or "tool"; a system prompt goes in `system`' },
);

/** Tokens. `input` includes those read from and written to the provider's cache. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export type JsonSchema = Record<string, unknown>;

export interface ToolSpec {
  name: string;
  description?: string;
  inputSchema: JsonSchema;
}

export interface ProviderToolSpec {
  /** The provider package's, such as `anthropic.web_search_20250305`. */
  id: string;
  name: string;
  args: Record<string, unknown>;
  cost: Cost;
}

export type ToolChoice = "auto" | "none" | "required" | { type: "tool"; toolName: string };

/** One call to a model, before it is put in a provider's format. */
export interface ModelRequest extends ModelSettings {
  system?: string;
  messages: Message[];
  tools: ToolSpec[];
  providerTools?: ProviderToolSpec[];
  toolChoice?: ToolChoice;
  outputSchema?: JsonSchema;
  maxOutputTokens: number;
}

export interface ModelReply {
  content: AssistantPart[];
  finishReason: string;
  /** Absent if the provider reported none. */
  usage?: Usage;
  sources?: ReplySource[];
}
