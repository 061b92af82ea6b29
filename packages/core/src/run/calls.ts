import type { ModelSettings } from "../definitions/settings.js";
import type {
  AssistantPart,
  FilePart,
  JsonSchema,
  Message,
  ProviderToolSpec,
  ReplySource,
  TextPart,
  ToolChoice,
  ToolSpec,
  Usage,
} from "../messages/messages.js";
import type { Dimension } from "./units.js";

/** One try at a model or a tool. A retry is a call of its own. */
export interface CallSummary {
  id: string;
  agent: string;
  kind: "model" | "tool";
  /** The tool's name, or the model's in the fleet. */
  name: string;
  /** `interrupted` ended with no outcome. `unrecorded` is from a release that kept only a call's cost. */
  state: "running" | "done" | "failed" | "rate_limited" | "interrupted" | "unrecorded";
  /** 1, or more for a retry. */
  attempt: number;
  startedAt: number;
  endedAt: number | null;
  /** What was held for it, and what was booked, with `usd` in dollars. */
  hold: Record<Dimension, number>;
  cost: Record<Dimension, number>;
  /** Nobody confirmed all of its cost, so a bound was booked. */
  estimated: boolean;
  usage?: Usage;
}

/** `ref` is the artifact with its data. Only one that was over `limits.artifactBytes` has none. */
export type RecordedFile = Omit<FilePart, "data"> & { ref?: string };

/** A message as a model was sent it. One is `gone` if it is kept only by a thread that has since been deleted. */
export type RecordedMessage =
  | { role: "user"; content: string | (TextPart | RecordedFile)[] }
  | Exclude<Message, { role: "user" }>
  | { role: "gone" };

/** All of a model's request but its messages. */
export interface RequestHead {
  provider: string;
  modelId: string;
  system?: string;
  tools: ToolSpec[];
  providerTools?: Omit<ProviderToolSpec, "cost">[];
  toolChoice?: ToolChoice;
  outputSchema?: JsonSchema;
  settings: ModelSettings;
}

export interface RecordedRequest extends RequestHead {
  /** How many messages came before `messages`, and are left out because earlier requests or the thread have them. */
  skipped: number;
  messages: RecordedMessage[];
}

/** A call with its content. A model's has `request` and `reply`, and a tool's has `args` and `result`. */
export interface Call extends CallSummary {
  request?: RecordedRequest;
  reply?: { content: AssistantPart[]; finishReason: string; reasoningTokens?: number; sources?: ReplySource[] };
  /** What a model had said when its reply failed or was stopped. */
  partial?: string;
  args?: unknown;
  result?: unknown;
  error?: { code: string; message: string };
}
