import type { Attributes } from "@opentelemetry/api";
import {
  type EmbedderEntry,
  type Message,
  type ModelEntry,
  type ModelReply,
  type ModelRequest,
  splitFiles,
  type Usage,
} from "@purser/core";

// All that follows OpenTelemetry's GenAI conventions, which are still changing, is in this file.
// https://github.com/open-telemetry/semantic-conventions-genai/tree/main/model/gen-ai

export interface Naming {
  name: string;
  attributes: Attributes;
}

const operation = (name: string, subject: string, attributes: Attributes): Naming => ({
  name: `${name} ${subject}`,
  attributes: { "gen_ai.operation.name": name, ...attributes },
});

export const runSpan = (role: string): Naming => operation("invoke_workflow", role, { "gen_ai.workflow.name": role });

export const agentSpan = (role: string, id: string): Naming =>
  operation("invoke_agent", role, { "gen_ai.agent.name": role, "gen_ai.agent.id": id });

export const toolSpan = (tool: string, callId: string): Naming =>
  operation("execute_tool", tool, {
    "gen_ai.tool.name": tool,
    "gen_ai.tool.call.id": callId,
    "gen_ai.tool.type": "function",
  });

/** The well-known names that differ from the start of an AI SDK provider's id, such as "google.vertex.chat". */
const PROVIDERS: [id: string, name: string][] = [
  ["amazon-bedrock", "aws.bedrock"],
  ["bedrock", "aws.bedrock"],
  ["bedrock-mantle", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["google.vertex", "gcp.vertex_ai"],
  ["googleVertex", "gcp.vertex_ai"],
  ["vertex", "gcp.vertex_ai"],
  ["google", "gcp.gemini"],
  ["mistral", "mistral_ai"],
  ["moonshotai", "moonshot_ai"],
  ["xai", "x_ai"],
];

const providerName = (id: string): string | undefined =>
  PROVIDERS.find(([start]) => `${id}.`.startsWith(`${start}.`))?.[1] ?? id.split(".")[0];

export const chatSpan = ({ model }: ModelEntry, request: ModelRequest): Naming =>
  operation("chat", model.modelId, {
    "gen_ai.provider.name": providerName(model.provider),
    "gen_ai.request.model": model.modelId,
    "gen_ai.request.max_tokens": request.maxOutputTokens,
    "gen_ai.request.temperature": request.temperature,
    "gen_ai.request.top_p": request.topP,
    "gen_ai.request.seed": request.seed,
    "gen_ai.request.stop_sequences": request.stopSequences && [...request.stopSequences],
    "gen_ai.request.stream": true,
    "gen_ai.output.type": request.outputSchema && "json",
  });

export const embeddingsSpan = ({ model }: EmbedderEntry): Naming =>
  operation("embeddings", model.modelId, {
    "gen_ai.provider.name": providerName(model.provider),
    "gen_ai.request.model": model.modelId,
  });

export const usageAttributes = (
  { input, output, cacheRead, cacheWrite }: Usage,
  reasoning: number | undefined,
): Attributes => ({
  "gen_ai.usage.input_tokens": input,
  "gen_ai.usage.output_tokens": output,
  "gen_ai.usage.reasoning.output_tokens": reasoning || undefined,
  "gen_ai.usage.cache_read.input_tokens": cacheRead,
  "gen_ai.usage.cache_write.input_tokens": cacheWrite,
});

/** Those of the AI SDK's finish reasons that the conventions spell otherwise. */
const FINISH_REASONS: Record<string, string> = {
  "tool-calls": "tool_call",
  "content-filter": "content_filter",
  interrupted: "error",
};

export const finishAttributes = (finishReason: string): Attributes => ({
  "gen_ai.response.finish_reasons": [FINISH_REASONS[finishReason] ?? finishReason],
});

export const CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

/** `content` is required, and is left empty: one file can be larger than a collector takes in a batch of spans. */
function blobOf(mediaType: string): object {
  const modality = /^(image|audio|video)\//.exec(mediaType)?.[1] ?? "document";
  return { type: "blob", modality, mime_type: mediaType, content: "" };
}

function partsOf(content: Message["content"]): object[] {
  if (typeof content === "string") return [{ type: "text", content }];
  return content.map((part) => {
    if (part.type === "tool_call") return { type: "tool_call", id: part.id, name: part.name, arguments: part.args };
    if (part.type === "tool_result")
      return { type: "tool_call_response", id: part.id, response: splitFiles(part.result).rest };
    if (part.type === "provider_call")
      return {
        type: "server_tool_call",
        id: part.id,
        name: part.name,
        server_tool_call: { type: part.name, arguments: part.args },
      };
    if (part.type === "provider_result")
      return {
        type: "server_tool_call_response",
        id: part.id,
        server_tool_call_response: { type: part.name, response: part.result },
      };
    return part.type === "file" ? blobOf(part.mediaType) : { type: part.type, content: part.text };
  });
}

export const chatContent = ({ system, messages }: ModelRequest, reply: ModelReply | undefined): Attributes => ({
  "gen_ai.system_instructions": system && JSON.stringify(partsOf(system)),
  "gen_ai.input.messages": JSON.stringify(messages.map(({ role, content }) => ({ role, parts: partsOf(content) }))),
  "gen_ai.output.messages": reply && JSON.stringify([{ role: "assistant", parts: partsOf(reply.content) }]),
});

export const toolContent = (args: string | undefined, result: unknown): Attributes => ({
  "gen_ai.tool.call.arguments": args,
  "gen_ai.tool.call.result": JSON.stringify(result),
});
