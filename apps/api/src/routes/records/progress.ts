import { summarizeRun } from "@purser/client";
import type { RecordedWait } from "@purser/core";
import { readLine } from "@purser/store/durability/facts";
import { readRunPart } from "@purser/store/run/runs";
import { type Page, readEnvelopes, readEvents, readLedger } from "@purser/store/run/streams";
import { z } from "zod";
import { fromDigits } from "../../paging.js";
import { route } from "../../route.js";
import { idParams, time } from "../../schemas.js";
import { activityOf, activitySchema } from "../../views/activity.js";
import { momentOf, momentSchema } from "../../views/moments.js";
import { outlineOf, outlineSchema } from "../../views/outline.js";
import { resultIn, runSchema, runSummary } from "../runs/schemas.js";
import { inUserUnits, ledgerLine } from "./records.js";

/** Of each list, in one reply. A stream's batch has up to 500 entries or 4 MiB. */
const [MAX_BATCHES, MAX_LINES] = [4, 2_000];

const position = fromDigits(z.int().min(0)).prefault(0);
const line = z.string().describe("Changes with a failover, which can take entries back. The lists then begin again.");
const cursors = z.object({ envelopes: z.int(), ledger: z.int(), events: z.int(), line });
const FROM_START = { envelopes: 0, ledger: 0, events: 0 };

const progress = z.object({
  run: runSummary,
  result: runSchema.shape.result,
  now: time,
  envelopes: z.array(outlineSchema),
  ledger: z.array(ledgerLine),
  questions: z.array(z.object({ id: z.string(), agent: z.string(), createdAt: time })).describe("Open or not."),
  waits: z.array(z.custom<RecordedWait>()),
  warnings: z.array(z.object({ agent: z.string(), code: z.string(), message: z.string() })),
  activity: z.array(activitySchema),
  moments: z.array(momentSchema),
  agents: z
    .array(runSchema.shape.agents.element.pick({ id: true, state: true, note: true }))
    .describe("The states of up to 500, from the index `agents`."),
  cursors: cursors.describe("Send them as the next query."),
  more: z.boolean(),
  isFinal: z.boolean().describe("The run has ended, and no failover can undo that."),
});

export type Progress = z.output<typeof progress>;

async function readOn<Item, Kept>(
  start: number,
  read: (after: string) => Promise<Page<Item>>,
  keep: (item: Item) => Kept,
): Promise<{ items: Kept[]; cursor: number; more: boolean }> {
  const taken = { items: [] as Kept[], cursor: start, more: true };
  for (let batch = 0; batch < MAX_BATCHES && taken.more; batch++) {
    const { items, cursor, rest } = await read(String(taken.cursor));
    taken.items.push(...items.map(keep));
    Object.assign(taken, { cursor: Number(cursor), more: rest === "more" });
  }
  return taken;
}

export const progressRoute = route({
  name: "getProgress",
  method: "GET",
  path: "/runs/{id}/progress",
  isInternal: true,
  summary: "What a run has added since some cursors, without payloads, for following one of any size",
  scope: "read",
  about: "run",
  params: idParams,
  query: z.strictObject({
    envelopes: position,
    ledger: position,
    events: position,
    agents: position,
    line: line.optional(),
  }),
  readsPages: true,
  reply: progress,
  async handle({ store, params: { id }, query }) {
    const shard = await store.shardOf(id);
    const currentLine = (): Promise<string> => shard.read(readLine(shard.redis));
    const line = await currentLine();
    const from = (query.line ?? line) === line ? query : FROM_START;
    // Read first: if this says that the run has ended, the lists that are read after it are complete.
    const { run, agents } = await readRunPart(store, { id, from: query.agents, withAnswer: true });
    const ledger: Progress["ledger"] = [];
    for await (const entry of readLedger(store, id, from.ledger))
      if (ledger.push(inUserUnits(entry)) === MAX_LINES) break;
    const events = await readOn(
      from.events,
      (after) => readEvents(store, id, after),
      (event) => ({
        whole: event.type === "approval" || event.type === "warning" || event.type === "blocked" ? event : undefined,
        activity: activityOf(event),
        moment: momentOf(event),
      }),
    );
    const envelopes = await readOn(from.envelopes, (after) => readEnvelopes(store, id, after), outlineOf);
    const last = { pageBytes: 1, marked: true } as const;
    const isFinal = run.endedAt !== undefined && !(await readEvents(store, id, String(events.cursor), last)).mark;
    const whole = events.items.flatMap(({ whole }) => whole ?? []);
    return {
      run: summarizeRun(run),
      result: resultIn(run),
      now: Date.now(),
      envelopes: envelopes.items,
      ledger,
      questions: whole
        .filter((event) => event.type === "approval")
        .map(({ id, agent, createdAt }) => ({ id, agent, createdAt })),
      waits: whole.filter((event) => event.type === "blocked"),
      warnings: whole
        .filter((event) => event.type === "warning")
        .map(({ agent, code, message }) => ({ agent, code, message })),
      activity: events.items.flatMap(({ activity }) => activity ?? []),
      moments: events.items.flatMap(({ moment }) => moment ?? []),
      agents: agents.map(({ id, state, note }) => ({ id, state, note })),
      cursors: { envelopes: envelopes.cursor, ledger: from.ledger + ledger.length, events: events.cursor, line },
      more: envelopes.more || events.more || ledger.length === MAX_LINES || line !== (await currentLine()),
      isFinal,
    };
  },
});
