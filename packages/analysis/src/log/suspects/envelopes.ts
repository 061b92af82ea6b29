import { isAgent, textOf } from "../envelope.js";
import { FATES, type Trace } from "../first-error.js";
import { reasonOf } from "../habits.js";
import type { Log } from "../order.js";
import { conclusionOf, inputOf, wordsIn } from "../payloads.js";
import { Flag, type Table } from "../table.js";
import { evidenceAt } from "./cues.js";
import { Suspects } from "./ranking.js";
import { type Sign, signsIn } from "./signs.js";
import type { Step, Transcript } from "./steps.js";

/** Reading every line again would double the time that a huge log takes. */
const MAX_READ_WHOLE = 50_000;

function stepOf(table: Table, row: number, isPassedOn: boolean): Step {
  const { msg_id: id, sender: agent, recipient, kind, payload, refs } = table.entry(row);
  const voice = isAgent(agent) ? "agent" : "person";
  if (table.is(row, Flag.failed)) {
    return { id, agent, voice, text: "", failure: table.isFault(row) && !isPassedOn ? reasonOf(payload) : undefined };
  }
  const conclusion = kind === "result" ? textOf(conclusionOf(payload)) : undefined;
  return {
    id,
    agent,
    voice,
    text: wordsIn(kind === "handoff" ? inputOf(payload) : payload),
    claim: refs.length === 0 ? conclusion : undefined,
    gist: `${kind} ${recipient} ${table.gist.get(row)}`,
  };
}

/** Steps count from 1, as `seq` does. */
function transcriptOf(table: Table, rows: Int32Array): Transcript {
  const [told, passedOn] = [new Set<string>(), new Set<number>()];
  for (const row of rows) {
    if (!table.isFault(row)) continue;
    if (told.has(table.sender(row)) && !table.is(row, Flag.original)) passedOn.add(row);
    if (table.recipient(row) !== table.sender(row)) told.add(table.recipient(row));
  }
  const ending = rows.findLastIndex((row) => table.isProgress(row) || table.isFault(row));
  return {
    get run() {
      return table.entry(rows[0] as number).run;
    },
    first: 1,
    last: rows.length,
    at: (step) => stepOf(table, rows[step - 1] as number, passedOn.has(rows[step - 1] as number)),
    finishedAt: ending >= 0 && table.isProgress(rows[ending] as number) ? ending + 1 : undefined,
  };
}

function signsOf(
  table: Table,
  { rows, result, path, reason, assumption, severity }: Trace,
  hasFinished: boolean,
): Sign[] {
  const [step, origin] = [rows.indexOf(result) + 1, rows.indexOf(path[0] as number) + 1];
  const isRecovered = severity === "info" && hasFinished;
  const ruling: Sign = {
    step,
    seenAt: step,
    signal: "ruling",
    confidence: reason === "suspected" ? "weak" : "certain",
    predicate: `gave an answer which ${FATES[reason]}`,
    evidence: evidenceAt(textOf(conclusionOf(table.entry(result).payload)).trim()),
    isRecovered,
  };
  if (!assumption) return [ruling];
  const predicate = `suggested the answer that ${table.sender(result)} gave`;
  const evidence = evidenceAt(assumption.value.trim());
  return [ruling, { step: origin, seenAt: origin, signal: "hint", confidence: "moderate", predicate, evidence }];
}

/** Failures, words that hint at trouble with the envelope before each, and the last envelope if it is wanted. */
function* tellingSteps(table: Table, rows: Int32Array, wantsLast: boolean): Generator<number> {
  for (const [index, row] of rows.entries()) {
    const next = rows[index + 1];
    const isNeighbour = next === undefined ? wantsLast : table.is(next, Flag.hasCue);
    if (isNeighbour || table.isFault(row) || table.is(row, Flag.hasCue)) yield index + 1;
  }
}

export class EnvelopeSuspects extends Suspects {
  private readWhole = 0;

  addRun({ table }: Log, rows: Int32Array, trace: Trace | undefined): void {
    const isWhole = this.readWhole + rows.length <= MAX_READ_WHOLE;
    if (isWhole) this.readWhole += rows.length;
    const transcript = transcriptOf(table, rows);
    const only = isWhole ? undefined : tellingSteps(table, rows, !this.isFull);
    const known = trace && signsOf(table, trace, transcript.finishedAt !== undefined);
    this.add(transcript, signsIn(transcript, known, only));
  }
}
