import { keyOf } from "@purser/arbiter";
import { type Amounts, digest, messageOf, PurserError, type Reused, type ReuseOptions } from "@purser/core";
import {
  AnswerIndex,
  BALANCE_CAP,
  DEFAULT_MAX_ERROR,
  type KeptAnswer,
  type Ledger,
  MILLION,
  NO_CHANGES,
  type Offer,
  offerRepeat,
  offerSimilar,
  type Trial,
  WATERSHED,
} from "@purser/memory";
import { type Booked, type Booking, bookReuse, readReuseLedger } from "@purser/store/memory/reuse";
import { type Operation, Space } from "@purser/store/memory/space";
import { indexOf } from "../memory/indexes.js";
import { circleFor } from "../memory/steps.js";
import type { Scope } from "../runtime/scope.js";
import { untagging } from "../steps/embed.js";
import { codeOf, type Request } from "./request.js";

/** A ledger outlasts its answers by this long, so that a quiet week does not cost a cache its record. */
const LEDGER_MS = 7 * 86_400_000;
/** What a check of the same input is expected to find. */
const REPEAT_RISK = 0.02;

/** An earlier answer that the new one is to be compared with. */
export interface Comparison {
  output: unknown;
  trial: Omit<Trial, "wasWrong">;
  /** Set if it would have been a hit. It has been booked as failed, until it is known to have passed. */
  check?: Pick<Offer, "chance" | "failureCosts">;
}

export type Lookup = { hit: Reused & { output: unknown } } | { comparison?: Comparison };

interface Candidate {
  answer: KeptAnswer;
  similarity: number;
  trial: Comparison["trial"];
}

const negated = (amounts: number[]): number[] => amounts.map((amount) => -amount);

/** A role's cache, for one request. All of this runs inside steps. */
export class Cache {
  private readonly space: Space<KeptAnswer>;
  private readonly maxError: number;

  constructor(
    private readonly scope: Scope,
    private readonly options: ReuseOptions,
    private readonly request: Request,
  ) {
    const { fleet, agent, artifacts } = scope;
    const circle = circleFor(scope, options.scope, `The cache of "${agent.role}"`);
    this.space = new Space(artifacts.store, ["reuse", agent.role, codeOf(fleet, agent)], circle);
    this.maxError = options.maxError ?? DEFAULT_MAX_ERROR;
  }

  /** It differs if a deploy has changed what the answer depends on. */
  get mark(): string {
    return digest([this.space.id, this.request.id]);
  }

  async repeat(): Promise<Candidate | undefined> {
    const { id } = this.request;
    const [answer] = (await this.index()).has(id) ? await this.space.read([id]) : [];
    return answer && { answer, similarity: 1, trial: { risk: REPEAT_RISK } };
  }

  async nearest(tagged: string | undefined): Promise<Candidate | undefined> {
    const vector = untagging(this.scope, this.options.embedder).untag(tagged);
    if (vector === undefined) return undefined;
    const index = await this.index();
    const near = index.nearest(this.request.setting, vector);
    const stored = await this.space.read(near.map(({ id }) => id));
    const live = near.flatMap(({ similarity }, place) => (stored[place] ? { similarity, answer: stored[place] } : []));
    const [first] = live;
    if (!first) return undefined;
    const neighbours = live.map(async ({ similarity, answer }) => ({
      similarity,
      agrees: answer === first.answer || (await this.isSame(first.answer.output, answer.output)),
    }));
    return { ...first, trial: index.assess(await Promise.all(neighbours)) };
  }

  /** Books the request, and says what is to become of it. */
  async decide(operation: Operation, candidate: Candidate | undefined): Promise<Lookup> {
    const credit = Math.floor(this.maxError * MILLION);
    const isRepeat = !candidate?.trial.features;
    const offer = candidate && (await this.offerFor(candidate));
    const comparison = candidate && { output: candidate.answer.output, trial: candidate.trial };
    if (!offer || !comparison) {
      await this.book(operation, { credit, changes: NO_CHANGES, counts: {} });
      return { comparison };
    }
    const { chance, needs, mostRepeats, hitCosts, failureCosts } = offer;
    // The id comes from the run's, which is random. A second try at this step draws the same.
    if (Number.parseInt(operation.op.slice(0, 8), 16) / 2 ** 32 < chance) {
      // Otherwise any number of hits could be given while the checks that would stop them were still running.
      const { isBooked: isCheck } = await this.book(operation, {
        credit,
        needs,
        changes: negated(failureCosts),
        counts: { checks: 1 },
      });
      return { comparison: { ...comparison, check: isCheck ? { chance, failureCosts } : undefined } };
    }
    const { runId, output, cost } = candidate.answer;
    const counts = { hits: 1, repeats: isRepeat ? 1 : undefined, savedTokens: cost.tokens, savedUsd: cost.usd };
    const booked = await this.book(operation, { credit, needs, mostRepeats, changes: negated(hitCosts), counts });
    // Others have taken the last unchecked hits since the ledger was read.
    if (booked.isStale) return this.decide(operation, candidate);
    return booked.isBooked ? { hit: { runId, similarity: candidate.similarity, output } } : { comparison };
  }

  /** Learns from a fresh answer, and keeps it. */
  async keep(
    operation: Operation,
    output: unknown,
    cost: Amounts,
    vector?: string,
    comparison?: Comparison,
  ): Promise<void> {
    const trial = comparison && { ...comparison.trial, wasWrong: !(await this.isSame(comparison.output, output)) };
    if (trial && comparison.check) {
      const { chance, failureCosts } = comparison.check;
      const failure = trial.wasWrong && { failedChecks: 1, wrongHits: Math.round((MILLION * (1 - chance)) / chance) };
      const changes = trial.wasWrong ? NO_CHANGES : failureCosts;
      await this.book({ ...operation, op: `${operation.op}-check` }, { changes, counts: { ...failure } });
    }
    const { id, setting } = this.request;
    const record = { runId: this.scope.instance.runId, setting, output, cost, trial };
    const { ttlMs } = this.options;
    await this.space.change(id, operation, async (_, now) => ({ as: "value", record, vector, expiresAt: now + ttlMs }));
    if (!trial?.wasWrong || !(await this.index()).isAlarmed) return;
    // The trials that set the alarm off may be overwritten before another worker reads them.
    const watershed = { ...record, output: null, trial: undefined };
    const again = { ...operation, op: `${operation.op}-change` };
    await this.space.change(WATERSHED, again, async (_, now) => ({
      as: "value",
      record: watershed,
      expiresAt: now + ttlMs,
    }));
  }

  private index(): Promise<AnswerIndex> {
    return indexOf(this.space, { make: () => new AnswerIndex(), ...untagging(this.scope, this.options.embedder) });
  }

  private async offerFor({ trial }: Candidate): Promise<Offer | undefined> {
    const { requests = 0, repeats = 0, ...numbered } = await readReuseLedger(this.space);
    const ledger: Ledger = { requests, repeats, balances: NO_CHANGES.map((_, index) => numbered[index + 1] ?? 0) };
    return trial.features ? offerSimilar(ledger, this.maxError, trial.risk) : offerRepeat(ledger, this.maxError);
  }

  private book(
    operation: Operation,
    entry: Pick<Booking, "credit" | "needs" | "mostRepeats" | "changes" | "counts">,
  ): Promise<Booked> {
    const keptMs = this.options.ttlMs + LEDGER_MS;
    return bookReuse(this.space, { ...operation, ...entry, role: this.scope.agent.role, keptMs, cap: BALANCE_CAP });
  }

  private async isSame(one: unknown, other: unknown): Promise<boolean> {
    if (!this.options.same) return keyOf(one) === keyOf(other);
    try {
      return (await this.options.same(structuredClone(one), structuredClone(other))) === true;
    } catch (error) {
      throw new PurserError("invalid_definition", `its \`same\` threw: ${messageOf(error)}`);
    }
  }
}
