import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "./index.js";

const openAi = (input, more = {}) => ["openai/embeddings", { model: "text-embedding-3-small", input, ...more }];
const local = (input) => ["local/embeddings", { model: "local-embedder", input }];
const gemini = (texts) => [
  "google/models/gemini-embedding-001:batchEmbedContents",
  { requests: texts.map((text) => ({ content: { parts: [{ text }] } })) },
];
const titan = (inputText, more = {}) => ["bedrock/model/amazon.titan-embed-text-v2%3A0/invoke", { inputText, ...more }];
const texts = (count, tokens = 1) => Array(count).fill("abc ".repeat(tokens));

/** Each rule, with a request just within it and one just beyond. */
const RULES = [
  ["OpenAI", "empty", openAi(["a"]), openAi(["a", ""])],
  ["OpenAI", "count", openAi(texts(2_048), { dimensions: 1 }), openAi(texts(2_049))],
  ["OpenAI", "context-window", openAi(texts(1, 8_192)), openAi(texts(1, 8_193))],
  ["OpenAI", "tokens", openAi(texts(40, 7_500)), openAi(texts(40, 7_501))],
  [
    "OpenAI",
    "dimensions",
    openAi("a", { dimensions: 8 }),
    openAi("a", { dimensions: 8, model: "text-embedding-ada-002" }),
  ],
  ["OpenAI", "model", openAi("a"), openAi("a", { model: "gpt-4o" })],
  ["a local server", "empty", local(["a"]), local([])],
  ["a local server", "count", local(texts(32)), local(texts(33))],
  ["a local server", "context-window", local(texts(1, 512)), local(texts(1, 513))],
  ["Google", "empty", gemini(["a"]), gemini([""])],
  ["Google", "count", gemini(texts(100)), gemini(texts(101))],
  ["Titan", "empty", titan("a"), titan("")],
  ["Titan", "context-window", titan(texts(1, 8_192)[0]), titan(texts(1, 8_193)[0])],
  ["Titan", "dimensions", titan("a", { dimensions: 256 }), titan("a", { dimensions: 300 })],
];

test.for(RULES)(
  "%s refuses embeddings by its rule %s, and bills nothing for that",
  async ([, rule, within, beyond]) => {
    const sim = await startSimulator();
    onTestFinished(sim.close);
    const isTaken = async ([path, body]) =>
      (await fetch(`${sim.url}/${path}`, { method: "POST", body: JSON.stringify(body) })).ok;
    expect([await isTaken(beyond), sim.bill.tokens]).toEqual([false, 0]);
    expect(await isTaken(within)).toBe(true);
    expect(sim.bill.tokens).toBeGreaterThan(0);
    expect(sim.refusals).toMatchObject([{ rule }]);
  },
);
