// Between a snapshot and a folder. Both run only while no process of a command does, so nothing can swap a file for a link.
import {
  chmodSync,
  closeSync,
  constants,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
  symlinkSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import type { Snapshot } from "./snapshot.js";
import { BLOCK_BYTES, type Block, quoted, Room, type Tree, type TreeLimits } from "./tree.js";

const MAX_NAMED = 5;
const LATEST_TIME_MS = 2 ** 42;

const raw = (text: string): Buffer => Buffer.from(text, "latin1");

/** `folder` must be empty. */
export async function restore(snapshot: Snapshot, folder: string): Promise<void> {
  const at = (path: string): Buffer => raw(`${folder}/${path}`);
  const writes: { path: string; block: Block; position: number }[] = [];
  for (const [path, entry] of snapshot.tree) {
    if (entry.type === "folder") mkdirSync(at(path));
    if (entry.type === "link") symlinkSync(raw(entry.target), at(path));
    if (entry.type !== "file") continue;
    writeFileSync(at(path), "", { flag: "wx" });
    let position = 0;
    for (const block of entry.blocks) {
      writes.push({ path, block, position });
      position += block.length;
    }
  }
  // In this order each pack is fetched once.
  writes.sort(({ block: one }, { block: other }) => Number(one.ref > other.ref) - Number(one.ref < other.ref));
  for (const { path, block, position } of writes) {
    const bytes = await snapshot.bytesOf(block);
    const file = openSync(at(path), constants.O_WRONLY | constants.O_NOFOLLOW);
    writeSync(file, bytes, 0, bytes.length, position);
    closeSync(file);
  }
  // What is in a folder comes first, since the folder's mode may shut it.
  for (const [path, entry] of [...snapshot.tree].reverse()) {
    if (entry.type === "file") utimesSync(at(path), new Date(entry.mtimeMs), new Date(entry.mtimeMs));
    if (entry.type !== "link") chmodSync(at(path), entry.mode);
  }
}

/** All that is below a folder. It opens up what a command has shut, and stops as soon as there is too much. */
function list(folder: string, limits: TreeLimits): Map<string, Stats> {
  const [found, room, folders] = [new Map<string, Stats>(), new Room(limits), [""]];
  for (const prefix of folders) {
    chmodSync(raw(`${folder}/${prefix}`), 0o700);
    for (const name of readdirSync(raw(`${folder}/${prefix}`), "latin1").sort()) {
      const path = prefix + name;
      const stats = lstatSync(raw(`${folder}/${path}`));
      // By its length, since a sparse file or a hard link takes more room in a snapshot than it did here.
      room.take(path, stats.isFile() ? stats.size : 0);
      found.set(path, stats);
      if (stats.isDirectory()) folders.push(`${path}/`);
    }
  }
  return found;
}

async function blocksOf(snapshot: Snapshot, path: Buffer, size: number): Promise<Block[]> {
  chmodSync(path, 0o600);
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW);
  const blocks: Block[] = [];
  for (let position = 0; position < size; position += BLOCK_BYTES) {
    const bytes = Buffer.alloc(Math.min(BLOCK_BYTES, size - position));
    readSync(file, bytes, 0, bytes.length, position);
    blocks.push(...(await snapshot.add(bytes)));
  }
  closeSync(file);
  return blocks;
}

export async function capture(
  snapshot: Snapshot,
  folder: string,
  limits: TreeLimits,
): Promise<{ tree: Tree; notes: string[] }> {
  const tree: Tree = new Map();
  const special: string[] = [];
  for (const [path, stats] of list(folder, limits)) {
    const [at, mode] = [raw(`${folder}/${path}`), stats.mode & 0o777];
    const mtimeMs = Math.min(Math.max(0, Math.round(stats.mtimeMs)), LATEST_TIME_MS);
    if (stats.isDirectory()) tree.set(path, { type: "folder", mode });
    else if (stats.isSymbolicLink()) tree.set(path, { type: "link", target: readlinkSync(at, "latin1") });
    else if (stats.isFile())
      tree.set(path, { type: "file", mode, mtimeMs, blocks: await blocksOf(snapshot, at, stats.size) });
    else special.push(path);
  }
  const named = special.slice(0, MAX_NAMED).map(quoted).join(", ") + (special.length > MAX_NAMED ? " and more" : "");
  return { tree, notes: special.length > 0 ? [`Pipes and sockets are not kept: ${named}.`] : [] };
}
