// A pack is the folder of one run or artifact: replies of Redis, as lines of JSON, in objects compressed with Brotli.
// Each is a page of a list, and begins at some position in it. The object `head` has the last pages, and then the index;
// the others are numbered. So a small run is one object, and a page of a large one costs one more.
import { promisify } from "node:util";
import { brotliCompress, brotliDecompress, constants } from "node:zlib";
import { PurserError } from "@purser/core";
import type { Storage } from "./storage.js";

const FORMAT = 1;
const PART_CHARACTERS = 2 * 1024 * 1024;
// Quick, and with a window wide enough to find a payload that is in several of a run's lists.
const BROTLI = { params: { [constants.BROTLI_PARAM_QUALITY]: 3, [constants.BROTLI_PARAM_LGWIN]: 22 } };

type Place = [start: number, part: number, line: number];

interface Index {
  format: number;
  /** How many numbered objects there are. The part after them is in `head`. */
  parts: number;
  lists: Record<string, Place[]>;
}

export class PackWriter {
  private readonly index: Index = { format: FORMAT, parts: 0, lists: {} };
  private lines: string[] = [];
  private size = 0;

  constructor(
    private readonly storage: Storage,
    private readonly folder: string,
    /** Awaited before each object but the first. */
    private readonly renew: () => Promise<void>,
  ) {}

  /** A list's pages are added in order. */
  async add(list: string, start: number, page: unknown): Promise<void> {
    if (this.size >= PART_CHARACTERS) await this.write(String(this.index.parts++));
    const line = JSON.stringify(page);
    this.index.lists[list] ??= [];
    this.index.lists[list].push([start, this.index.parts, this.lines.length]);
    this.lines.push(line);
    this.size += line.length;
  }

  async finish(): Promise<void> {
    this.lines.push(JSON.stringify(this.index));
    await this.write("head");
  }

  private async write(name: string): Promise<void> {
    const text = this.lines.join("\n");
    [this.lines, this.size] = [[], 0];
    if (name !== "0" && this.index.parts > 0) await this.renew();
    await this.storage.put(`${this.folder}/${name}`, await promisify(brotliCompress)(text, BROTLI));
  }
}

function damaged({ location }: Storage, path: string, problem: string): PurserError {
  return new PurserError(
    "storage_damaged",
    `The object "${path}" in the storage "${location}" is ${problem}. Restore it from a backup, and check that no rule of the bucket deletes objects.`,
  );
}

async function fetchLines(storage: Storage, path: string): Promise<string[]> {
  const bytes = await storage.get(path);
  if (!bytes) {
    await storage.verify(path.slice(0, path.indexOf("/")));
    throw damaged(storage, path, "missing");
  }
  const text = await promisify(brotliDecompress)(bytes).catch(() => Promise.reject(damaged(storage, path, "damaged")));
  return text.toString().split("\n");
}

/** Readers who come while it is being fetched share that request. */
function readLines(storage: Storage, path: string): Promise<string[]> {
  const { cache } = storage;
  const known = cache.get(path);
  if (known) return known;
  const fetching = fetchLines(storage, path);
  cache.set(path, fetching, { size: 1 });
  fetching.then(
    (lines) => cache.set(path, Promise.resolve(lines), { size: lines.reduce((sum, { length }) => sum + length, 256) }),
    () => cache.delete(path),
  );
  return fetching;
}

const indexes = new WeakMap<string[], Index>();

function indexOf(head: string[]): Index {
  const index: Index = indexes.get(head) ?? JSON.parse(head.at(-1) as string);
  indexes.set(head, index);
  if (index.format <= FORMAT) return index;
  throw new PurserError("newer_format", "A later version of Purser moved this to storage. Upgrade Purser.");
}

/** The last page of the list that begins at `position` or before. */
export async function readPage<Page>(
  storage: Storage,
  folder: string,
  list: string,
  position = 0,
): Promise<{ start: number; page: Page } | undefined> {
  const head = await readLines(storage, `${folder}/head`);
  const { parts, lists } = indexOf(head);
  const place = lists[list]?.findLast(([start]) => start <= position);
  if (!place) return undefined;
  const [start, part, line] = place;
  const lines = part === parts ? head : await readLines(storage, `${folder}/${part}`);
  return { start, page: JSON.parse(lines[line] as string) };
}
