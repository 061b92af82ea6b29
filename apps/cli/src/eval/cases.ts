import { dirname, resolve } from "node:path";
import { digest, type File, file, messageOf, parse, type RunContext } from "@purser/core";
import { z } from "zod";
import { readFile } from "../files.js";
import { badLine, readTasks } from "../study/tasks.js";

/** The most that any fleet's `limits.artifactBytes` can be. The fleet's own limit is applied when a run starts. */
const MAX_FILE_BYTES = 256 * 2 ** 20;
const EXAMPLE = 'Write a case as {"input": …, "expected": …}.';

const caseSchema = z.looseObject({
  id: z.union([z.string().min(1).max(200), z.number()], { error: "expected a name or a number" }).optional(),
  input: z.unknown().optional(),
  expected: z.unknown().optional(),
  rubric: z.string().optional(),
  context: z.unknown().optional(),
  files: z.array(z.unknown()).max(100).optional(),
});

export interface Case {
  line: number;
  /** Its own, or else one made from `given`, which stays when the line moves or its expected output is edited. */
  id: string;
  /** Of all that it says, but for its id. */
  hash: string;
  /** All that the agents get. */
  given: { input: unknown; context?: RunContext; files?: File[] };
  expected?: unknown;
  rubric?: string;
  /** The whole line, for scorers. */
  whole: unknown;
}

/** `path` is that of the cases file, which a case's own paths are relative to. */
export async function toCase(whole: unknown, line: number, path: string): Promise<Case> {
  if (typeof whole !== "object" || whole === null || Array.isArray(whole))
    throw new Error(`It is not an object. ${EXAMPLE}`);
  const {
    id,
    input,
    expected,
    rubric,
    context,
    files: listed,
    ...others
  } = parse(caseSchema, whole, "invalid_input", "The case");
  // A role may take no input, but beside a field that is not known, a misspelling is likelier.
  const [stray] = Object.keys(others);
  if (input === undefined && stray !== undefined) throw new Error(`It has "${stray}" and no "input". ${EXAMPLE}`);
  const files: File[] = [];
  for (const one of listed ?? []) {
    const isPath = typeof one === "string";
    files.push(
      file(isPath ? await readFile(resolve(dirname(path), one), MAX_FILE_BYTES, `Its file "${one}"`) : (one as File)),
    );
  }
  const given = { input, context: context as RunContext, files: files.length > 0 ? files : undefined };
  const hash = digest({ given, expected, rubric, others });
  return { line, id: String(id ?? digest(given).slice(0, 8)), hash, given, expected, rubric, whole };
}

export async function* readCases(path: string): AsyncGenerator<Case> {
  for await (const { whole, line } of readTasks(path)) {
    yield await toCase(whole, line, path).catch((error) => {
      throw badLine(path, line, messageOf(error));
    });
  }
}

/** The cases of a file, by id and hash alone. */
export class Listing {
  readonly cases: Pick<Case, "id" | "hash">[] = [];
  private readonly ids = new Map<string, number>();
  private readonly hashes = new Map<string, number>();

  /** Reads them all, so that a bad line is found before anything is paid for. `problemWith` may find more. */
  static async of(path: string, problemWith?: (one: Case) => string | undefined): Promise<Listing> {
    const listing = new Listing();
    for await (const one of readCases(path)) {
      const problem = listing.clashWith(one) ?? problemWith?.(one);
      if (problem) throw badLine(path, one.line, problem);
      listing.cases.push({ id: one.id, hash: one.hash });
      listing.ids.set(one.id, one.line);
      listing.hashes.set(one.hash, one.line);
    }
    return listing;
  }

  /** Two cases that are alike would be counted as independent, and two of one name could not be told apart. */
  clashWith({ id, hash }: Case): string | undefined {
    if (this.hashes.has(hash))
      return `It is the same case as line ${this.hashes.get(hash)}. Keep one; --repeat runs each case several times.`;
    if (this.ids.has(id))
      return `Line ${this.ids.get(id)} has the same id, or the same input and no id. Give each an "id" of its own.`;
    return undefined;
  }
}
