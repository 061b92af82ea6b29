import { PurserError } from "@purser/core";
import { gistOf } from "../loops.js";
import { Column, hashOf, Pointers, Recent } from "./column.js";
import { type Entry, isFields, toEntry } from "./envelope.js";
import { checksOf, conclusionOf, keyOf, without, wordsIn } from "./payloads.js";
import { hasCue } from "./suspects/cues.js";
import type { Mention } from "./types.js";

const MAX_ENVELOPES = 8_000_000;
const MAX_AGENTS = 100_000;
const MAX_KINDS = 100;

/** These differ from one handoff or question to the next, however alike the two are. */
const ADDRESSING = /^(owner|escalation|budget)$/;
const PAIRING = /^(ask|reply)$/;

export const Flag = {
  failed: 1,
  cancelled: 2,
  checked: 4,
  takeover: 8,
  asks: 16,
  replies: 32,
  namesCycle: 64,
  spun: 128,
  unnumbered: 256,
  /** The failure began with its sender. */
  original: 512,
  /** Its words hint at trouble. */
  hasCue: 1_024,
  /** A reply that came after its question had been given up. */
  late: 2_048,
} as const;

function flagsOf({ kind, sender, payload, seq }: Entry): number {
  const { ok, stopReason, cycle, escalation } = payload;
  const failed = ok === false || (ok !== true && (kind === "error" || kind === "breaker"));
  const takeover = "role" in payload && typeof escalation === "string" && escalation !== sender;
  return (
    (failed ? Flag.failed : 0) |
    (stopReason === "cancelled" ? Flag.cancelled : 0) |
    (kind === "handoff" && checksOf(payload).length > 0 ? Flag.checked : 0) |
    (kind === "handoff" && takeover ? Flag.takeover : 0) |
    (kind === "confirm" && typeof payload.ask === "number" ? Flag.asks : 0) |
    (kind === "confirm" && typeof payload.reply === "number" ? Flag.replies : 0) |
    (payload.late === true ? Flag.late : 0) |
    (failed && Array.isArray(cycle) && cycle.length > 1 ? Flag.namesCycle : 0) |
    (stopReason === "no_progress" ? Flag.spun : 0) |
    (payload.stoppedAgent === sender ? Flag.original : 0) |
    (hasCue(wordsIn(payload)) ? Flag.hasCue : 0) |
    (seq === null ? Flag.unnumbered : 0)
  );
}

function saidBy({ kind, payload }: Entry, flags: number): string {
  if (kind === "result") return keyOf(conclusionOf(payload));
  if (kind === "handoff") return gistOf(without(payload, ADDRESSING));
  return gistOf(flags & (Flag.asks | Flag.replies) ? without(payload, PAIRING) : payload);
}

const shortHash = (text: string): number => hashOf(text) % 2 ** 31 || 1;

class Names {
  readonly list: string[] = [];
  private readonly numbers = new Map<string, number>();

  constructor(
    private readonly limit: number,
    private readonly noun: string,
  ) {}

  numberOf(name: string): number {
    if (!this.numbers.has(name)) {
      refuseAt(this.list.length, this.limit, this.noun);
      this.numbers.set(name, this.list.push(name) - 1);
    }
    return this.numbers.get(name) as number;
  }
}

function refuseAt(count: number, limit: number, noun: string): void {
  if (count < limit) return;
  const message = `The log has more than ${limit.toLocaleString("en-US")} ${noun}. Split it by correlation_id, and analyze each part.`;
  throw new PurserError("invalid_input", message);
}

/** A log as a few numbers for each envelope. The few whose words matter are read again from where they came. */
export class Table {
  /** Of the envelopes that have been mentioned, by id. */
  readonly seqs = new Map<string, number>();
  readonly id = new Column();
  readonly run = new Column();
  /** The hash of `causation_id`, or 0. */
  readonly causeId = new Pointers(this.id);
  /** An envelope with none has that of the line before it in its run. */
  readonly seq = new Column();
  readonly at = new Column();
  readonly tokens = new Column();
  /** A handoff's budget in tokens, or -1. */
  readonly budget = new Column();
  /** A hash of what it says. */
  readonly gist = new Column();
  /** A hash of its refs: 0 for none, and negative for more than one. */
  readonly refs = new Column();
  /** The number that pairs a question with its reply, or 0. */
  readonly question = new Column();
  readonly flags = new Column();
  private readonly places = new Column();
  private readonly senders = new Column();
  private readonly recipients = new Column();
  private readonly kinds = new Column();
  private readonly lastSeq = new Recent<number, number>();
  private readonly agentNames = new Names(MAX_AGENTS, "agents");
  private readonly kindNames = new Names(MAX_KINDS, "kinds of envelope");

  constructor(private readonly recall: (place: number) => unknown) {}

  get length(): number {
    return this.id.length;
  }

  add(entry: Entry, place: number): void {
    refuseAt(this.length, MAX_ENVELOPES, "envelopes");
    const { payload, refs } = entry;
    const [flags, run] = [flagsOf(entry), hashOf(entry.run)];
    const seq = entry.seq ?? this.lastSeq.get(run) ?? 0;
    this.gist.push(shortHash(saidBy(entry, flags)));
    const budget = isFields(payload.budget) ? payload.budget.tokens : undefined;
    this.id.push(hashOf(entry.msg_id));
    this.run.push(run);
    this.causeId.push(entry.cause ? hashOf(entry.cause) : 0);
    this.seq.push(seq);
    this.lastSeq.set(run, seq);
    this.at.push(entry.at);
    this.tokens.push(entry.tokens);
    this.budget.push(entry.kind === "handoff" && typeof budget === "number" ? budget : -1);
    this.refs.push(refs.length === 0 ? 0 : shortHash(refs.join("\n")) * (refs.length > 1 ? -1 : 1));
    this.question.push(Number(flags & Flag.asks ? payload.ask : flags & Flag.replies ? payload.reply : 0));
    this.flags.push(flags);
    this.places.push(place);
    this.senders.push(this.agentNames.numberOf(entry.sender));
    this.recipients.push(this.agentNames.numberOf(entry.recipient));
    this.kinds.push(this.kindNames.numberOf(entry.kind));
  }

  sender(row: number): string {
    return this.agentNames.list[this.senders.get(row)] as string;
  }

  recipient(row: number): string {
    return this.agentNames.list[this.recipients.get(row)] as string;
  }

  /** The same for rows with the same sender and recipient. */
  route(row: number, isReversed = false): number {
    const [from, to] = [this.senders.get(row), this.recipients.get(row)];
    return isReversed ? to * MAX_AGENTS + from : from * MAX_AGENTS + to;
  }

  kind(row: number): string {
    return this.kindNames.list[this.kinds.get(row)] as string;
  }

  is(row: number, flag: number): boolean {
    return (this.flags.get(row) & flag) !== 0;
  }

  isGoodResult(row: number): boolean {
    return this.kind(row) === "result" && !this.is(row, Flag.failed);
  }

  isFault(row: number): boolean {
    return this.is(row, Flag.failed) && !this.is(row, Flag.cancelled);
  }

  isProgress(row: number): boolean {
    return (this.kind(row) === "result" || this.kind(row) === "decision") && !this.is(row, Flag.failed);
  }

  /** It reads the log again, so it is for few rows. */
  entry(row: number): Entry {
    const entry = toEntry(this.recall(this.places.get(row)));
    if (typeof entry !== "string" && hashOf(entry.msg_id) === this.id.get(row)) return entry;
    throw new PurserError("invalid_input", "The log was rewritten while it was being read. Analyze a copy of it.");
  }

  mention(row: number): Mention {
    const { msg_id, seq, sender, recipient, kind } = this.entry(row);
    if (seq !== null) this.seqs.set(msg_id, seq);
    return { msg_id, sender, recipient, kind };
  }
}
