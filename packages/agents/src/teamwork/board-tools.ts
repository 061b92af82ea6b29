import { type BoardEntry, contextTool, splitFiles, type Tool } from "@purser/core";
import { z } from "zod";
import { TASK_LIST_PREFIX } from "./task-board.js";
import { seconds, toMs } from "./waits.js";

const key = z.string();
const version = z.int().nonnegative();

const shown = (entry: BoardEntry | undefined): object =>
  entry ? { version: entry.version, writer: entry.writer, value: entry.value } : { version: 0 };

/** Strict providers have no schema for "any value", so a model writes text, and says when that is JSON. */
function read(value: string, isJson: boolean | undefined): unknown {
  if (!isJson) return value;
  let json: unknown;
  try {
    json = JSON.parse(value);
  } catch {
    throw new Error("The value is not JSON. Correct it, or leave out `isJson`.");
  }
  // It would go to each reader's provider as a real file, and one that is refused there ends that reader.
  if (splitFiles(json).files.length === 0) return json;
  throw new Error('The value cannot hold a file. Rename its `"type": "file"`, or leave out `isJson`.');
}

export const BOARD_TOOLS: Tool[] = [
  contextTool({
    name: "read_board",
    description: "Read a key of the board that this run's agents share. Version 0 means that nobody has written it.",
    input: z.object({
      key,
      afterVersion: version.optional().describe("Wait until the key is past this version."),
      seconds,
    }),
    effect: "read",
    async perform({ board }, { key, afterVersion, seconds }) {
      const timeoutMs = toMs(seconds);
      return shown(await (afterVersion === undefined ? board.get(key) : board.watch(key, { afterVersion, timeoutMs })));
    },
  }),
  contextTool({
    name: "write_board",
    description:
      "Replace the value of a key on the board. If someone has written it since you read it, nothing is written and you get their value: merge yours with it, and write again.",
    input: z.object({
      key,
      value: z.string(),
      isJson: z.boolean().optional().describe("The value is JSON text, to be stored as what it stands for."),
      expectedVersion: version.describe("The version that you read; 0 for a new key."),
    }),
    async perform({ board }, { key, value, isJson, expectedVersion }) {
      if (key.startsWith(TASK_LIST_PREFIX))
        throw new Error(`Keys that begin with "${TASK_LIST_PREFIX}" belong to the task list. Use another key.`);
      const written = await board.set(key, read(value, isJson), { expectedVersion });
      return written.ok
        ? { written: true, version: written.version }
        : { written: false, current: shown(written.current) };
    },
  }),
];
