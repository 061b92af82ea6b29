import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import type { Claim, LabelledCase } from "purser/arbiter";

export interface Question {
  id: number;
  truth: string;
  /** By model. One that gave no answer is absent. */
  answers: Map<string, string>;
}

const NOT_MODELS = ["question_id", "category", "n_options", "truth"];

/** Reads `answers.csv`: a row for each question, and a column for each model's letter. */
export function readVotes(file: string): { models: string[]; questions: Question[] } {
  let models: string[] = [];
  const ids = new Set<number>();

  function readHeader(names: string[]): string[] {
    const missing = NOT_MODELS.filter((name) => !names.includes(name));
    if (missing.length > 0) {
      throw new Error(
        `The first row lacks ${missing.join(", ")}. It must name the columns, spelled just so and separated by commas.`,
      );
    }
    if (names.includes("") || new Set(names).size < names.length) {
      throw new Error("The first row has an empty or repeated name. Give each column its own.");
    }
    models = names.filter((name) => !NOT_MODELS.includes(name)).sort();
    return names;
  }

  function readRow(row: Record<string, string>, { lines }: { lines: number }): Question {
    function cell(column: string, form: RegExp, expected: string): string {
      const text = row[column] ?? "";
      if (form.test(text)) return text;
      throw new Error(`Line ${lines} has ${JSON.stringify(text)} under ${column}. Write ${expected}.`);
    }
    const id = Number(cell("question_id", /^\d+$/, "a whole number, in digits only"));
    if (ids.has(id)) throw new Error(`Line ${lines} repeats question ${id}. Keep one row for each.`);
    ids.add(id);
    const letters = models.map((model) => [model, cell(model, /^[A-Z]?$/, "one capital letter, or nothing")] as const);
    const answers = new Map(letters.filter(([, letter]) => letter !== ""));
    return { id, truth: cell("truth", /^[A-Z]$/, "one capital letter"), answers };
  }

  const questions = parse<Question, Record<string, string>>(readFileSync(file), {
    bom: true,
    trim: true,
    record_delimiter: ["\r\n", "\n", "\r"],
    skip_empty_lines: true,
    skip_records_with_empty_values: true,
    columns: readHeader,
    on_record: readRow,
  });
  return { models, questions };
}

export function claimsOf({ answers }: Question, panel: string[]): Claim<string>[] {
  return panel.flatMap((agent) => {
    const conclusion = answers.get(agent);
    return conclusion === undefined ? [] : { agent, conclusion };
  });
}

export function casesOf(questions: Question[], panel: string[]): LabelledCase<string>[] {
  return questions.map((question) => ({ claims: claimsOf(question, panel), truth: question.truth }));
}

/** A number from 0 up to 1 that looks random, and is always the same for one seed. */
export function lotOf(seed: string): number {
  return hash("sha256", seed, "buffer").readUIntBE(0, 6) / 2 ** 48;
}
