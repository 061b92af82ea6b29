import { z } from "zod";

/** By provider, such as `{ anthropic: { effort: "low" } }`. */
export type ProviderOptions = Record<string, Record<string, unknown>>;

/** How a model is called. Each may be set on a model's entry, an agent or a `generate` call, and the nearest wins. */
export interface ModelSettings {
  /** Default: 4,096. Every call holds this much if it can, so calls with a large value share a budget badly. */
  maxOutputTokens?: number;
  /** Default: the provider's. */
  temperature?: number;
  /** Default: the provider's. */
  topP?: number;
  /** Default: none. */
  seed?: number;
  /** Default: none. */
  stopSequences?: readonly string[];
  /** The nearest wins for each option of each provider. Default: none. */
  providerOptions?: ProviderOptions;
}

export const settingsShape = {
  maxOutputTokens: z.int().positive().optional(),
  temperature: z.number().nonnegative().optional(),
  topP: z.number().min(0).max(1).optional(),
  seed: z.int().optional(),
  stopSequences: z.array(z.string().min(1)).optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
};

const NAMES = Object.keys(settingsShape) as (keyof ModelSettings)[];

export function mergeOptions(...layers: (ProviderOptions | undefined)[]): ProviderOptions {
  const merged: ProviderOptions = {};
  for (const [provider, options] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    merged[provider] = { ...merged[provider], ...options };
  }
  return merged;
}

/** The settings among the fields of `layers`, of which later ones are nearer. */
export function settingsOf(...layers: ModelSettings[]): ModelSettings {
  const settings: ModelSettings = {};
  for (const layer of layers) {
    for (const name of NAMES) if (layer[name] !== undefined) Object.assign(settings, { [name]: layer[name] });
  }
  if (settings.providerOptions) settings.providerOptions = mergeOptions(...layers.map((one) => one.providerOptions));
  return settings;
}
