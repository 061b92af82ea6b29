// Joins a run's list of calls to its ledger. The dashboard runs this too, so it imports nothing that is large.
import type { Usage } from "../messages/messages.js";
import type { Amounts } from "./budget.js";
import type { CallSummary } from "./calls.js";
import { byDimension, DIMENSIONS, toUserUnit } from "./units.js";

/** Where a call's content is: see calls/tries.lua. */
export interface CallPlaces {
  index?: number;
  step: number;
  request?: number;
  head?: string;
  entry?: number;
  eventsBefore?: number;
  args?: number;
  result?: number;
  text?: number;
  outputLimit?: number;
}

/** A line of a run's list of calls. The first about a call has its `name`; one with no `call` is about a step's last. */
export interface CallLine extends Partial<CallPlaces> {
  at: number;
  call?: string;
  agent?: string;
  kind?: CallSummary["kind"];
  name?: string;
  hold?: Amounts;
  retryOf?: number;
  goesOn?: true;
  /** Its cost, which was a bound, has since been confirmed. */
  isConfirmed?: true;
  /** It is about no one call, and says that its agent has ended. */
  hasEnded?: true;
  state?: "done" | "failed" | "rate_limited" | "unsent";
}

/** What is needed of a line of the ledger. */
export interface Booking {
  at: number;
  agent: string;
  step: number;
  kind: string;
  name?: string;
  call?: string;
  amounts: Amounts;
  usage?: Usage;
  estimated?: true;
}

export interface BookedCall {
  summary: CallSummary;
  places: CallPlaces;
  spent: Amounts;
  goesOn?: true;
  isConfirmed?: true;
}

const inUserUnits = (amounts: Amounts = {}): CallSummary["cost"] =>
  byDimension((dimension) => toUserUnit(dimension, amounts[dimension] ?? 0));

function interrupt(call: BookedCall | undefined, endedAt: number): void {
  if (call?.summary.state === "running") call.summary = { ...call.summary, state: "interrupted", endedAt };
}

export class CallBook {
  /** By id, in the order in which they began. A `summary` is replaced, not changed, when there is news of it. */
  readonly calls = new Map<string, BookedCall>();
  private readonly lastOfStep = new Map<string, BookedCall>();
  private readonly unsent = new Set<string>();
  /** By agent, the calls that its handler goes on to make. No booking marks their end. */
  private readonly opened = new Map<string, BookedCall[]>();

  /** How much of each list it has been given. */
  readonly taken = { lines: 0, bookings: 0 };

  /** `bookings` must have been read first, so that their calls' lines are known. `endedAt` is the run's, with the last of both. */
  take({ lines, bookings, endedAt }: { lines: CallLine[]; bookings: Booking[]; endedAt?: number }): void {
    const begun = new Set(lines.flatMap(({ call, kind }) => (kind ? [call] : [])));
    const isUnrecorded = ({ kind, call = "" }: Booking): boolean =>
      (kind === "model" || kind === "tool") && !(begun.has(call) || this.calls.has(call) || this.unsent.has(call));
    // A run that was live across an upgrade has calls of both sorts, which must be met in the order of their times.
    const unrecorded = bookings.filter(isUnrecorded).reverse();
    const meetUnrecorded = (until: number): void => {
      for (let next = unrecorded.at(-1); next && next.at <= until; next = unrecorded.at(-1)) {
        const { call, agent, step, kind, name = "", at } = next;
        this.begin({ call, agent, step, kind: kind as CallSummary["kind"], name, at }, "unrecorded");
        unrecorded.pop();
      }
    };
    for (const line of lines) {
      meetUnrecorded(line.at);
      this.note(line);
    }
    meetUnrecorded(Infinity);
    for (const booking of bookings) this.book(booking);
    this.taken.lines += lines.length;
    this.taken.bookings += bookings.length;
    if (endedAt !== undefined) for (const call of this.calls.values()) interrupt(call, endedAt);
  }

  private begin(line: CallLine & Pick<CallSummary, "kind" | "name">, state: CallSummary["state"]): BookedCall {
    const { call: id = "", agent = "", step = 0, kind, name, at, hold, retryOf, goesOn } = line;
    const before = this.lastOfStep.get(`${step} ${agent}`) ?? this.lastOfStep.get(`${retryOf} ${agent}`);
    const times = { attempt: (before?.summary.attempt ?? 0) + 1, startedAt: at, endedAt: null };
    const money = { hold: inUserUnits(hold), cost: inUserUnits(), estimated: false };
    const summary = { id, agent, kind, name, state, ...times, ...money };
    const call: BookedCall = { summary, places: { step }, spent: {}, goesOn };
    if (before?.goesOn) interrupt(before, at);
    if (goesOn && !this.opened.get(agent)?.push(call)) this.opened.set(agent, [call]);
    this.calls.set(id, call);
    this.lastOfStep.set(`${step} ${agent}`, call);
    return call;
  }

  private note(line: CallLine): void {
    const { at, call: id, agent, kind, name, state, isConfirmed, hold: _, retryOf: __, goesOn: ___, ...places } = line;
    if (line.hasEnded) {
      for (const opened of this.opened.get(agent ?? "") ?? []) interrupt(opened, at);
      return;
    }
    const known = id === undefined ? this.lastOfStep.get(`${line.step} ${agent}`) : this.calls.get(id);
    const call = kind && name !== undefined ? this.begin({ ...line, kind, name }, "running") : known;
    if (!call) return;
    Object.assign(call.places, places);
    if (isConfirmed) Object.assign(call, { isConfirmed, summary: { ...call.summary, estimated: false } });
    if (state === "unsent") {
      this.calls.delete(call.summary.id);
      this.unsent.add(call.summary.id);
      call.summary.attempt--;
    } else if (state) call.summary = { ...call.summary, state, endedAt: at };
  }

  private book(booking: Booking): void {
    const { call: id = "", at, amounts, usage, estimated } = booking;
    const call = this.calls.get(id);
    if (!call) return;
    for (const dimension of DIMENSIONS)
      call.spent[dimension] = (call.spent[dimension] ?? 0) + (amounts[dimension] ?? 0);
    const { state, endedAt } = call.summary;
    const isOver = !(call.goesOn && state === "running");
    call.summary = {
      ...call.summary,
      ...(isOver && { state: state === "running" ? "interrupted" : state, endedAt: endedAt ?? at }),
      ...(usage && { usage }),
      cost: inUserUnits(call.spent),
      estimated: !call.isConfirmed && (call.summary.estimated || estimated === true),
    };
  }
}
