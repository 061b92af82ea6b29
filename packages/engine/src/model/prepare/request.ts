import { andThen, digest, type Eventually, type ModelRequest, mergeOptions, pairToolCalls } from "@purser/core";
import type { Dialect } from "../dialects/dialect.js";
import { wireName, withAcceptedCalls, withCallsAsText } from "./calls.js";
import { filesIn, withAcceptedFiles } from "./files.js";
import { MessageHashes } from "./hashes.js";
import { type History, historyFor, type Reader } from "./history.js";
import { measure } from "./measure.js";
import { asOpenApi } from "./openapi.js";
import { studySchema, withPlainRoot } from "./schemas.js";
import { thinkingBudget, withAllowedThinking } from "./thinking.js";
import { withAcceptedTools } from "./tools.js";

/** A request as its provider accepts it. */
export interface Prepared extends Pick<Reader, "model" | "tools" | "preamble">, Omit<History, "messages"> {
  request: ModelRequest;
}

function answerFormatOf(
  request: ModelRequest,
  dialect: Dialect,
): Pick<ModelRequest, "outputSchema"> & { isStrict?: boolean } {
  if (!request.outputSchema) return {};
  const facts = studySchema(request.outputSchema);
  const hasTools = request.tools.length > 0 || Boolean(request.providerTools?.length);
  const format = dialect.answerFormat({
    ...facts,
    hasTools,
    hasThinkingBudget: thinkingBudget(request.providerOptions) > 0,
  });
  if (format === "prompt") return { outputSchema: undefined };
  return format === "strict" ? { outputSchema: facts.strict, isStrict: true } : { isStrict: false };
}

function clean(
  given: ModelRequest,
  dialect: Dialect,
  model: string,
  hasFiles: boolean,
  hashes: MessageHashes,
): Prepared {
  const { toolChoice, providerTools, providerOptions: own = {} } = given;
  const { isStrict, ...format } = answerFormatOf(given, dialect);
  const options = mergeOptions(dialect.defaults(own, isStrict), own);
  const hasNoTools = given.tools.length === 0 && !providerTools?.length;
  const choice =
    typeof toolChoice === "object" ? { ...toolChoice, toolName: wireName(toolChoice.toolName, dialect) } : toolChoice;
  const head = {
    system: given.system?.trim() ? given.system : undefined,
    tools: given.tools.map((tool) => ({
      ...tool,
      name: wireName(tool.name, dialect),
      inputSchema: withPlainRoot(dialect.needsOpenApiTools ? asOpenApi(tool.inputSchema) : tool.inputSchema),
    })),
    providerTools,
    outputSchema: given.outputSchema,
    ...format,
    // A provider's package may send other tools for another choice, so it is part of what a signature binds.
    toolChoice: hasNoTools ? undefined : choice,
  };

  const hidesCalls = dialect.needsToolsForHistory && (hasNoTools || toolChoice === "none");
  let messages = withAcceptedCalls(pairToolCalls(given.messages), dialect);
  if (hasFiles) messages = withAcceptedFiles(messages, { ...dialect.files, ...(hidesCalls && { inResults: false }) });
  if (hidesCalls) messages = withCallsAsText(messages);

  const reader = {
    dialect,
    options,
    model,
    tools: providerTools?.length ? digest(providerTools.map(({ id, name }) => [id, name])).slice(0, 8) : undefined,
    preamble: digest(head).slice(0, 16),
    mayEndInReply: dialect.allowsPrefill && thinkingBudget(options) === 0,
  };
  const { messages: sent, ...history } = historyFor(reader, messages, hashes);
  const request = { ...given, ...head, messages: sent };
  if (Object.keys(options).length > 0)
    request.providerOptions = dialect.needsThinkingFirst ? withAllowedThinking(options, request) : options;
  return { request, ...history, model, tools: reader.tools, preamble: reader.preamble };
}

/**
 * Only what is sent is cleaned. The journal has the fingerprint of what was asked, so these rules may change under a
 * live run. `model` is a hash of the model. It throws if the provider would refuse the tools, or a file of the task.
 */
export function prepare(
  given: ModelRequest,
  dialect: Dialect,
  model: string,
  hashes = new MessageHashes(),
): Eventually<Prepared> {
  const files = filesIn(given.messages);
  return andThen(measure(files), () =>
    clean(withAcceptedTools(given, dialect), dialect, model, files.length > 0, hashes),
  );
}
