// A snapshot is an artifact that lists pages; a page lists entries; and a file's blocks lie in packs, so that many small
// files make few artifacts. Blocks and pages that an earlier snapshot has are not stored again.
import { createHash } from "node:crypto";
import { PurserError, parse } from "@purser/core";
import { z } from "zod";
import {
  BLOCK_BYTES,
  type Block,
  checkRoom,
  type FileEntry,
  hasParent,
  isPlainPath,
  type Tree,
  type TreeLimits,
} from "./tree.js";

export interface Blobs {
  put(content: string | Uint8Array): Promise<string>;
  get(ref: string): Promise<string | Uint8Array>;
}

export interface Saved {
  workspace: string;
  /** The new artifacts. Recordings and successors keep only those whose refs a journal has. */
  stored: string[];
}

const PREFIX = "workspace:";
export const isSnapshotRef = (value: unknown): value is string =>
  typeof value === "string" && value.startsWith(`${PREFIX}artifact:`);

const MAX_PAGE_LENGTH = BLOCK_BYTES / 4;

const count = z.int().nonnegative();
const mode = count.max(0o777);
const block = z.object({ hash: z.string(), ref: z.string(), offset: count, length: count.max(BLOCK_BYTES) });
const entrySchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("file"), mode, mtimeMs: count, blocks: z.array(block) }),
  z.object({ type: z.literal("folder"), mode }),
  z.object({ type: z.literal("link"), target: z.string() }),
]);
const pageSchema = z.array(z.tuple([z.string().refine(isPlainPath), entrySchema]));
const rootSchema = z.object({ pages: z.array(z.string()) });

const hashOf = (content: string | Uint8Array): Buffer => createHash("sha256").update(content).digest();

export function notASnapshot(): PurserError {
  return new PurserError("invalid_workspace", "That is not a workspace. Pass what the sandbox's `snapshot` gave.");
}

/** A ref may come from an agent's input, so what it names is checked. */
function read<Value>(schema: z.ZodType<Value>, json: unknown): Value {
  try {
    return parse(schema, JSON.parse(json as string), "invalid_workspace", "The workspace");
  } catch {
    throw notASnapshot();
  }
}

/** A page ends after about one path in 64, chosen by the path alone, so a change moves no other page's bounds. */
function* pagesOf(tree: Tree): Generator<string> {
  let page = "";
  for (const path of [...tree.keys()].sort()) {
    page += `,${JSON.stringify([path, entrySchema.parse(tree.get(path))])}`;
    if (hashOf(path).readUInt8() >= 4 && page.length < MAX_PAGE_LENGTH) continue;
    yield `[${page.slice(1)}]`;
    page = "";
  }
  if (page !== "") yield `[${page.slice(1)}]`;
}

/** One stored state of a workspace, and the means to store the next. */
export class Snapshot {
  readonly tree: Tree = new Map();
  private readonly blocks = new Map<string, Block>();
  private readonly pages = new Map<string, string>();
  private readonly stored: string[] = [];
  private unpacked: { block: Block; bytes: Uint8Array }[] = [];
  private unpackedBytes = 0;
  private lastPack: { ref: string; bytes: Uint8Array } | undefined;

  private constructor(
    private readonly blobs: Blobs,
    private readonly limits: TreeLimits,
  ) {}

  /** With no ref, it is empty. */
  static async open(blobs: Blobs, ref: string | undefined, limits: TreeLimits): Promise<Snapshot> {
    const snapshot = new Snapshot(blobs, limits);
    if (ref === undefined) return snapshot;
    if (!isSnapshotRef(ref)) throw notASnapshot();
    for (const page of read(rootSchema, await blobs.get(ref.slice(PREFIX.length))).pages) await snapshot.load(page);
    checkRoom(snapshot.tree, limits);
    return snapshot;
  }

  private async load(ref: string): Promise<void> {
    const json = await this.blobs.get(ref);
    this.pages.set(hashOf(json).toString("hex"), ref);
    for (const [path, entry] of read(pageSchema, json)) {
      if (this.tree.has(path) || !hasParent(this.tree, path)) throw notASnapshot();
      this.tree.set(path, entry);
      if (entry.type === "file") for (const one of entry.blocks) this.blocks.set(one.hash, one);
    }
  }

  async bytesOf({ ref, offset, length }: Block): Promise<Uint8Array> {
    if (this.lastPack?.ref !== ref) this.lastPack = { ref, bytes: (await this.blobs.get(ref)) as Uint8Array };
    return this.lastPack.bytes.subarray(offset, offset + length);
  }

  async read({ blocks }: FileEntry, start = 0, end = Number.POSITIVE_INFINITY): Promise<Buffer> {
    const pieces: Uint8Array[] = [];
    let at = 0;
    for (const one of blocks) {
      if (at < end && at + one.length > start)
        pieces.push((await this.bytesOf(one)).subarray(Math.max(0, start - at), end - at));
      at += one.length;
    }
    return Buffer.concat(pieces);
  }

  /** Gives the blocks of some content. A new one has no `ref` until `save`. */
  async add(content: Uint8Array): Promise<Block[]> {
    const blocks: Block[] = [];
    for (let at = 0; at < content.length; at += BLOCK_BYTES) {
      const bytes = content.subarray(at, at + BLOCK_BYTES);
      const hash = hashOf(bytes).toString("base64url", 0, 18);
      blocks.push(this.blocks.get(hash) ?? (await this.addBlock(hash, bytes)));
    }
    return blocks;
  }

  private async addBlock(hash: string, bytes: Uint8Array): Promise<Block> {
    if (this.unpackedBytes + bytes.length > BLOCK_BYTES) await this.pack();
    const added = { hash, ref: "", offset: this.unpackedBytes, length: bytes.length };
    this.blocks.set(hash, added);
    this.unpacked.push({ block: added, bytes });
    this.unpackedBytes += bytes.length;
    return added;
  }

  private async pack(): Promise<void> {
    if (this.unpacked.length === 0) return;
    const ref = await this.put(Buffer.concat(this.unpacked.map(({ bytes }) => bytes)));
    for (const packed of this.unpacked) packed.block.ref = ref;
    [this.unpacked, this.unpackedBytes] = [[], 0];
  }

  private async put(content: string | Uint8Array): Promise<string> {
    const ref = await this.blobs.put(content);
    this.stored.push(ref);
    return ref;
  }

  async save(tree = this.tree): Promise<Saved> {
    checkRoom(tree, this.limits);
    await this.pack();
    const pages: string[] = [];
    for (const json of pagesOf(tree))
      pages.push(this.pages.get(hashOf(json).toString("hex")) ?? (await this.put(json)));
    return { workspace: PREFIX + (await this.blobs.put(JSON.stringify({ pages }))), stored: this.stored };
  }
}
