import { existsSync } from "node:fs";
import { defineAgent, defineFleet } from "purser";
import { scriptedEmbedder, scriptedModel } from "purser/testing";
import { z } from "zod";
import { answerTo, EMBEDDERS } from "./cases.js";
import { readQuestions } from "./questions.js";

const { folder, setting, maxError, lateFile } = JSON.parse(process.env.BENCH_REUSE);
const byText = new Map((await readQuestions(folder)).map((question) => [question.text, question]));

const model = scriptedModel(({ messages }) => ({
  text: JSON.stringify({ answer: answerTo(byText.get(messages.at(-1).content), setting, existsSync(lateFile)) }),
}));
const embedder = scriptedEmbedder((text) => [...EMBEDDERS[setting.embedder](byText.get(text))]);

const desk = defineAgent({
  role: "desk",
  model: "model",
  output: z.object({ answer: z.number() }),
  reuse: { scope: "fleet", ttlMs: 86_400_000, embedder: "embedder", maxError },
});

export default defineFleet({
  name: "bench",
  agents: [desk],
  models: { model: { model }, embedder: { model: embedder } },
});
