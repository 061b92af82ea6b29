// A pack is the folder of one run or artifact: replies of Redis, as lines of JSON, in objects compressed with Brotli.
// Each is a page of a list, and begins at some position in it. The object `head` has the last pages, and then the index;
// the others are numbered. So a small run is one object, and a page of a large one costs one more.
// Redis has the hash of the head, and the head those of the others, so no object can be changed or swapped unnoticed.
import { hash } from "node:crypto";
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
  /** The hash of each numbered object. The part after them is in `head`. */
  parts: string[];
  lists: Record<string, Place[]>;
}

/** A pack, as Redis points to it. */
export interface Source {
  storage: Storage;
  folder: string;
  sum: string;
  /** Whether its reader has keys, and so takes a changed object for a forgery. */
  isGuarded: boolean;
}

const sumOf = (bytes: Uint8Array): string => hash("sha256", bytes, "base64url").slice(0, 22);

export class PackWriter {
  private readonly index: Index = { format: FORMAT, parts: [], lists: {} };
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
    const { parts } = this.index;
    if (this.size >= PART_CHARACTERS) parts.push(await this.write(String(parts.length)));
    const line = JSON.stringify(page);
    this.index.lists[list] ??= [];
    this.index.lists[list].push([start, parts.length, this.lines.length]);
    this.lines.push(line);
    this.size += line.length;
  }

  /** Gives the hash of the head. */
  finish(): Promise<string> {
    this.lines.push(JSON.stringify(this.index));
    return this.write("head");
  }

  private async write(name: string): Promise<string> {
    const text = this.lines.join("\n");
    [this.lines, this.size] = [[], 0];
    if (this.index.parts.length > 0) await this.renew();
    const bytes = await promisify(brotliCompress)(text, BROTLI);
    await this.storage.put(`${this.folder}/${name}`, bytes);
    return sumOf(bytes);
  }
}

function damaged({ location }: Storage, path: string, problem: string): PurserError {
  return new PurserError(
    "storage_damaged",
    `The object "${path}" in the storage "${location}" is ${problem}. Restore it from a backup, and check that no rule of the bucket deletes objects.`,
  );
}

function forged({ location }: Storage, path: string): PurserError {
  return new PurserError(
    "tampered",
    `The object "${path}" in the storage "${location}" is not what Purser wrote there. Restore it from a backup, and find out who can write to the storage.`,
  );
}

async function fetchLines({ storage, isGuarded }: Source, path: string, sum: string | undefined): Promise<string[]> {
  const bytes = await storage.get(path);
  if (!bytes) {
    await storage.verify(path.slice(0, path.indexOf("/")));
    throw damaged(storage, path, "missing");
  }
  if (sumOf(bytes) !== sum) throw isGuarded ? forged(storage, path) : damaged(storage, path, "damaged");
  return (await promisify(brotliDecompress)(bytes)).toString().split("\n");
}

/** Readers who come while it is being fetched share that request. */
function readLines(source: Source, name: string, sum: string | undefined): Promise<string[]> {
  const { cache } = source.storage;
  const path = `${source.folder}/${name}`;
  const known = cache.get(path);
  if (known) return known;
  const fetching = fetchLines(source, path, sum);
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
  source: Source,
  list: string,
  position = 0,
): Promise<{ start: number; page: Page } | undefined> {
  const head = await readLines(source, "head", source.sum);
  const { parts, lists } = indexOf(head);
  const place = lists[list]?.findLast(([start]) => start <= position);
  if (!place) return undefined;
  const [start, part, line] = place;
  const lines = part === parts.length ? head : await readLines(source, String(part), parts[part]);
  return { start, page: JSON.parse(lines[line] as string) };
}
