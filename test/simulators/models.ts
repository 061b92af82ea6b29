import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAmazonBedrock as createAmazonBedrockV4 } from "@ai-sdk/amazon-bedrock-v4";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createAnthropic as createAnthropicV4 } from "@ai-sdk/anthropic-v4";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createGoogleGenerativeAI as createGoogleV4 } from "@ai-sdk/google-v4";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenAICompatible as createOpenAICompatibleV4 } from "@ai-sdk/openai-compatible-v4";
import { createOpenAI as createOpenAIV4 } from "@ai-sdk/openai-v4";
import { CATALOGUE } from "./catalogue.js";
import type { Format } from "./format.js";

export type Version = "v3" | "v4";

const PACKAGES = {
  v3: [createAnthropic, createOpenAI, createGoogleGenerativeAI, createAmazonBedrock, createOpenAICompatible],
  v4: [createAnthropicV4, createOpenAIV4, createGoogleV4, createAmazonBedrockV4, createOpenAICompatibleV4],
} as const;

/** The real providers, pointed at the simulator at this address. */
export function providersAt(url: string, version: Version = "v3") {
  const [anthropic, openai, google, bedrock, compatible] = PACKAGES[version];
  const at = (path: string) => ({ baseURL: `${url}/${path}`, apiKey: "test-key" });
  return {
    anthropic: anthropic(at("anthropic")),
    openai: openai(at("openai")),
    google: google(at("google")),
    bedrock: bedrock({ ...at("bedrock"), region: "us-east-1" }),
    xai: compatible({ ...at("xai"), name: "xai", supportsStructuredOutputs: true }),
    compatible: compatible({ ...at("local"), name: "local" }),
  };
}

/** A model behind one wire format and one version of its provider package. */
export interface Target {
  /** Such as "v4 anthropic claude-haiku-4-5". */
  name: string;
  version: Version;
  format: Format["name"];
  id: string;
}

const idsOf = (provider: keyof typeof CATALOGUE) => CATALOGUE[provider].map(({ id }) => id);

/** The first of each list can reason. */
const IDS: Record<Format["name"], string[]> = {
  anthropic: idsOf("anthropic").toReversed(),
  "openai-responses": idsOf("openai").toReversed(),
  // The newest GPT takes tools only through the Responses API.
  "openai-chat": ["gpt-5", "gpt-4o"],
  google: idsOf("google").toReversed(),
  bedrock: idsOf("bedrock"),
  xai: idsOf("xai"),
  compatible: ["local-model"],
};

export const ALL_TARGETS: Target[] = (["v3", "v4"] as const).flatMap((version) =>
  (Object.keys(IDS) as Format["name"][]).flatMap((format) =>
    IDS[format].map((id) => ({ name: `${version} ${format} ${id}`, version, format, id })),
  ),
);

/** One model for each format and version. */
export const TARGETS: Target[] = ALL_TARGETS.filter(({ format, id }) => IDS[format][0] === id);

/** Takes a target or its name, which a fleet module in another process can be given in a variable. */
export function modelAt(url: string, target: Target | string) {
  const [version, format, id] = (typeof target === "string" ? target : target.name).split(" ") as [
    Version,
    Format["name"],
    string,
  ];
  const providers = providersAt(url, version);
  if (format === "openai-responses") return providers.openai.responses(id);
  if (format === "openai-chat") return providers.openai.chat(id);
  return providers[format].languageModel(id);
}

/** One embedding model for each provider and version, such as "v4 openai text-embedding-3-small". */
export const EMBEDDERS: string[] = ["v3", "v4"].flatMap((version) =>
  [
    "openai text-embedding-3-small",
    "google gemini-embedding-001",
    "bedrock amazon.titan-embed-text-v2:0",
    "compatible local-embedder",
  ].map((model) => `${version} ${model}`),
);

export function embedderAt(url: string, name: string) {
  const [version, provider, id] = name.split(" ") as [Version, "openai" | "google" | "bedrock" | "compatible", string];
  return providersAt(url, version)[provider].embeddingModel(id);
}
