import type { ModelEntry, ModelRequest, RequestHead } from "@purser/core";

const HIDDEN = "[hidden]";
const SECRET_NAME =
  /authoriz|^auth$|bearer|token|secret|passw|credential|^key$|(api|access|private).?key|headers|cookie|^env$/i;

/** A provider's options and tools can hold the credentials of an MCP server, also in its URL. */
function withoutSecrets<Value>(value: Value, isSecret = false): Value {
  if (typeof value === "string") {
    if (isSecret) return HIDDEN as Value;
    if (!/^\w[\w+.-]*:\/\//.test(value)) return value;
    if (!URL.canParse(value)) return HIDDEN as Value;
    const { href, protocol, host } = new URL(value);
    const origin = `${protocol}//${host}`;
    return (href === origin || href === `${origin}/` ? value : `${origin}/${HIDDEN}`) as Value;
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withoutSecrets(item, isSecret)) as Value;
  const entries = Object.entries(value).map(([name, item]) => [
    name,
    withoutSecrets(item, isSecret || SECRET_NAME.test(name)),
  ]);
  return Object.fromEntries(entries);
}

export function headOf({ provider, modelId }: ModelEntry["model"], request: ModelRequest): RequestHead {
  const { system, tools, providerTools, toolChoice, outputSchema, messages: _, providerOptions, ...settings } = request;
  return {
    provider,
    modelId,
    system,
    tools,
    providerTools: providerTools?.length
      ? providerTools.map(({ id, name, args }) => ({ id, name, args: withoutSecrets(args) }))
      : undefined,
    toolChoice,
    outputSchema,
    settings: { ...settings, providerOptions: withoutSecrets(providerOptions) },
  };
}
