import { createReadStream, existsSync } from "node:fs";
import { type FileHandle, mkdtemp, open, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Ledger, Timing } from "@purser/analysis";
import { messageOf, PurserError } from "@purser/core";
import { z } from "zod";
import type { FleetFlags } from "../flags.js";

export interface Source {
  handle: FileHandle;
  ledger?: Ledger;
  timing?: Timing;
}

const statusSchema = z.object({
  endedAt: z.number(),
  agents: z.array(z.object({ id: z.string(), spent: z.object({ tokens: z.number(), usd: z.number() }) })),
});

const timingSchema = z.object({
  exportedAt: z.number(),
  status: z.object({ endedAt: z.number().nullable() }),
  waits: z
    .array(
      z.object({
        agent: z.string(),
        step: z.number(),
        on: z.string(),
        lease: z.string().optional(),
        since: z.number(),
        until: z.number().optional(),
        outcome: z.enum(["granted", "timed_out", "failed"]).optional(),
      }),
    )
    .optional(),
});

function timingOf(meta: unknown): Timing | undefined {
  const { data } = timingSchema.safeParse(meta);
  return data && { waits: data.waits, now: data.status.endedAt === null ? data.exportedAt : undefined };
}

/** None while the run goes on, since the ledger is then ahead of the envelopes. */
function ledgerOf(status: unknown): Ledger | undefined {
  const { data } = statusSchema.safeParse(status);
  return data && new Map(data.agents.map(({ id, spent }) => [id, spent]));
}

/** Copies what can be read only once to a file. It loses its name before it holds a prompt, so no crash leaves one behind. */
async function spool(chunks: AsyncIterable<string | Buffer>): Promise<FileHandle> {
  const folder = await mkdtemp(join(tmpdir(), "purser-"));
  const handle = await open(join(folder, "log"), "w+", 0o600).finally(() => rm(folder, { recursive: true }));
  await writeFile(handle, chunks);
  return handle;
}

async function openExport(folder: string): Promise<Source> {
  const [events, meta] = [join(folder, "events.jsonl"), join(folder, "meta.json")];
  if (!existsSync(events)) {
    const message = `The folder "${folder}" has no events.jsonl. Name a log file, or a folder that \`purser export\` wrote.`;
    throw new PurserError("invalid_input", message);
  }
  try {
    const known = existsSync(meta) ? JSON.parse((await readFile(meta, "utf8")).trim()) : undefined;
    return { handle: await open(events), ledger: ledgerOf(known?.status), timing: timingOf(known) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new PurserError(
      "invalid_input",
      `"${meta}" is not JSON. Export the run again, or analyze "${events}" alone.`,
    );
  }
}

/** Redis's code is loaded only here, as a file needs none. */
async function openRun(id: string, options: FleetFlags): Promise<Source> {
  const { openKnownFleet } = await import("../redis.js");
  const { readWholeRun } = await import("@purser/store/run/runs");
  const { allEnvelopes } = await import("@purser/store/run/streams");
  const { statusOf } = await import("@purser/store/run/summaries");
  const { readWaits } = await import("@purser/store/run/waits");
  try {
    const store = await openKnownFleet(options);
    // First, so that a run that had ended has all its envelopes.
    const status = statusOf(await readWholeRun(store, id));
    const timing = { waits: await readWaits(store, id), now: status.endedAt === null ? Date.now() : undefined };
    async function* lines(): AsyncGenerator<string> {
      for await (const envelope of allEnvelopes(store, id)) yield `${JSON.stringify(envelope)}\n`;
    }
    return { handle: await spool(lines()), ledger: ledgerOf(status), timing };
  } catch (error) {
    if (!(error instanceof PurserError) || !error.code.startsWith("unknown_")) throw error;
    throw new PurserError(error.code, `There is no file "${id}", so it was taken for a run. ${messageOf(error)}`);
  }
}

/** `name` is `-`, a path, or else a run's id. */
export async function openSource(name: string, options: FleetFlags): Promise<Source> {
  try {
    if (name === "-") return { handle: await spool(process.stdin) };
    if (!existsSync(name) && /^[\w-]+$/.test(name)) return await openRun(name, options);
    const entry = await stat(name);
    if (entry.isDirectory()) return await openExport(name);
    return { handle: await (entry.isFile() ? open(name) : spool(createReadStream(name))) };
  } catch (error) {
    const { code, syscall, path = name } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const problem =
      syscall === "write" || syscall === "mkdtemp"
        ? `Cannot copy the log to ${tmpdir()} (${code}). Set TMPDIR to a folder with room, or name a file.`
        : `Cannot read "${path}" (${code}). Check the path and its permissions.`;
    throw new PurserError("invalid_input", problem);
  }
}
