import {
  defineFleet,
  type EmbedderEntry,
  type EmbeddingModel,
  type Fleet,
  findEntry,
  type LanguageModel,
  type ModelEntry,
  PurserError,
  parse,
  type StandIn,
  type Tool,
  type ToolCallInfo,
} from "@purser/core";
import { z } from "zod";
import type { Receiver } from "./webhooks.js";

export interface Overrides {
  /** By name. A bare model keeps the real one's price and the entry's settings. Default: the real ones. */
  models?: Record<string, LanguageModel | EmbeddingModel | ModelEntry | EmbedderEntry>;
  /** By name. Only what the tool runs is replaced: its schemas, effect and policies still apply. Default: the real ones. */
  tools?: Record<string, Tool | ((args: never, info: ToolCallInfo) => unknown)>;
  /** Receivers, by the webhook's name. Nothing is sent to its real address. Default: one that accepts everything. */
  webhooks?: Record<string, Receiver>;
}

const byName = z.record(z.string(), z.unknown()).optional();
const overridesSchema = z.strictObject({ models: byName, tools: byName, webhooks: byName });

function standIn(fake: LanguageModel | EmbeddingModel, real: StandIn | EmbeddingModel): object {
  const { specificationVersion, provider, modelId } = fake;
  const calls =
    "doEmbed" in fake
      ? { maxEmbeddingsPerCall: fake.maxEmbeddingsPerCall, doEmbed: (options: never) => fake.doEmbed(options) }
      : { doStream: (options: never) => fake.doStream(options) };
  return { specificationVersion, provider, modelId, ...calls, standsFor: (real as StandIn).standsFor ?? real };
}

export function withOverrides(fleet: Fleet, overrides: Overrides): Fleet {
  // A misspelt option would have a test call the real model or tool.
  parse(overridesSchema, overrides, "invalid_option", "An option of testFleet");
  const { models = {}, tools = {} } = overrides;
  const toolNames = new Set(fleet.agents.flatMap((agent) => agent.tools.map(({ name }) => name)));
  const unknown = Object.keys(tools).find((name) => !toolNames.has(name));
  if (unknown !== undefined) {
    const known = [...toolNames].join(", ") || "none";
    throw new PurserError("invalid_option", `The fleet has no tool "${unknown}" to replace (it has: ${known}).`);
  }

  const replaceTool = (tool: Tool): Tool => {
    const fake = Object.hasOwn(tools, tool.name) ? tools[tool.name] : undefined;
    if (!fake) return tool;
    const { run, perform, stage } = (typeof fake === "function" ? { run: fake } : fake) as Tool;
    return { ...tool, run, perform, stage };
  };
  const entries = Object.entries(models).map(([name, fake]) => {
    const entry = findEntry(fleet, name, "testFleet");
    return [name, "specificationVersion" in fake ? { ...entry, model: standIn(fake, entry.model) } : fake];
  });
  return defineFleet({
    ...fleet,
    agents: fleet.agents.map((agent) => ({ ...agent, tools: agent.tools.map(replaceTool) })),
    models: { ...fleet.models, ...Object.fromEntries(entries) },
  });
}
