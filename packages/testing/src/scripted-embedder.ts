import { hash } from "node:crypto";
import type { EmbeddingModel } from "@purser/core";

const DIMENSIONS = 256;

export interface ScriptedEmbedder extends EmbeddingModel {
  /** The texts of each request, in order. */
  calls: string[][];
}

/** Texts that share words are near each other. */
function byWords(text: string): number[] {
  const vector = new Array<number>(DIMENSIONS).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [text]) {
    const place = hash("sha256", word, "buffer")[0] as number;
    vector[place] = (vector[place] as number) + 1;
  }
  return vector;
}

/** An embedding model for tests. By default it counts a text's words, and knows nothing of their meaning. */
export function scriptedEmbedder(
  vectorOf: (text: string) => number[] | PromiseLike<number[]> = byWords,
): ScriptedEmbedder {
  const calls: string[][] = [];
  return {
    specificationVersion: "v3",
    provider: "purser",
    modelId: "scripted-embedder",
    maxEmbeddingsPerCall: undefined,
    calls,
    async doEmbed({ values }: { values: string[] }) {
      calls.push(values);
      const tokens = values.reduce((sum, text) => sum + Math.ceil(Buffer.byteLength(text) / 4), 0);
      return { embeddings: await Promise.all(values.map((text) => vectorOf(text))), usage: { tokens }, warnings: [] };
    },
  };
}
