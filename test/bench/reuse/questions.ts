// Banking77, by Casanueva, Temčinas, Gerz, Henderson and Vulić (arXiv 2003.04807), under CC BY 4.0.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";

const TOOLS = fileURLToPath(new URL("../../../.tools/embedder", import.meta.url));
const [LIBRARY, VERSION] = ["@huggingface/transformers", "4.3.2"];
const MODEL = "Xenova/all-MiniLM-L6-v2";
const BATCH = 64;
export const DIMENSIONS = 384;

export interface Question {
  text: string;
  intent: number;
  vector: Float32Array;
}

/** It is large, so it is installed on first use and is no dependency. */
export function transformers() {
  if (!existsSync(join(TOOLS, "node_modules", LIBRARY))) {
    mkdirSync(TOOLS, { recursive: true });
    writeFileSync(join(TOOLS, "package.json"), JSON.stringify({ dependencies: { [LIBRARY]: VERSION } }));
    execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd: TOOLS,
      stdio: ["ignore", 2, 2],
    });
  }
  return createRequire(join(TOOLS, "package.json"))(LIBRARY);
}

async function embed(texts: string[]): Promise<Float32Array> {
  const file = join(TOOLS, `${hash("sha256", JSON.stringify([MODEL, texts])).slice(0, 16)}.f32`);
  if (!existsSync(file)) {
    console.error(`Embedding ${texts.length} questions into ${file}`);
    const extract = await transformers().pipeline("feature-extraction", MODEL, { dtype: "fp32" });
    const vectors = new Float32Array(texts.length * DIMENSIONS);
    // A batch is padded to its longest text.
    const order = [...texts.keys()].sort((one, other) => texts[one].length - texts[other].length);
    for (let from = 0; from < order.length; from += BATCH) {
      const batch = order.slice(from, from + BATCH);
      const output = await extract(
        batch.map((number) => texts[number]),
        { pooling: "mean", normalize: true },
      );
      for (const [place, number] of batch.entries()) vectors.set(output[place].data, number * DIMENSIONS);
    }
    writeFileSync(`${file}.part`, vectors);
    renameSync(`${file}.part`, file);
  }
  return new Float32Array(new Uint8Array(readFileSync(file)).buffer);
}

export async function readQuestions(folder: string): Promise<Question[]> {
  const rows = ["train.csv", "test.csv"].flatMap((name) => {
    const file = join(folder, name);
    const read = existsSync(file)
      ? parse<Record<string, string>>(readFileSync(file), { bom: true, columns: true })
      : [];
    if (read.length > 0 && read.every(({ text, category }) => text && category)) return read;
    throw new Error(
      `${file} is missing, or lacks a text and a category in each row. Give the folder banking_data of github.com/PolyAI-LDN/task-specific-datasets.`,
    );
  });
  const intents = [...new Set(rows.map(({ category }) => category))].sort();
  const vectors = await embed(rows.map(({ text }) => text));
  return rows.map(({ text, category }, number) => ({
    text,
    intent: intents.indexOf(category),
    vector: vectors.subarray(number * DIMENSIONS, (number + 1) * DIMENSIONS),
  }));
}
