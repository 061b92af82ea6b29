import { type BoardEntry, type Context, digest, PurserError } from "@purser/core";
import { type Entry, type ListedTask, TaskLog, withoutClaimsOf } from "./task-log.js";

export const TASK_LIST_PREFIX = "task-list/";
const LOG_KEY = `${TASK_LIST_PREFIX}log`;
const TURN_KEY = `${TASK_LIST_PREFIX}turn`;
/** The longest that a lease may be. It is freed when its holder ends, which is how others know. */
const FOR_LIFE_MS = 3_650 * 86_400_000;
const REPLAY_PATIENCE_MS = 5_000;

const presenceKey = (agent: string): string => `${TASK_LIST_PREFIX}agents/${digest(agent).slice(0, 16)}`;

/** How long the log was, and which of the agents that had claimed tasks had ended. */
interface Sighting {
  length: number;
  ended: string[];
  /** A claim may have followed, and taken their tasks. `run.continue` looks for this. */
  isForClaim?: true;
}

export interface View {
  tasks: ListedTask[];
  /** Those that have ended with a claim which the log still has. */
  ended: string[];
}

/**
 * One instance's way to the task list's log on the board. The log alone decides who has a task. Writers also take turns, and
 * each sighting is a step, so that a replay of the run, whose agents race differently, can write the log in the same order.
 */
export class TaskBoard {
  private readonly log = new TaskLog();
  private readonly entries: BoardEntry[] = [];
  private isPresent = false;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly ctx: Context) {}

  read(): Promise<View> {
    return this.inOrder(async () => {
      const sighting = await this.sight();
      if (this.isBehind(sighting)) await this.reach(sighting);
      return this.viewAt(sighting);
    });
  }

  /** Adds the entry that `decide` gives, if any, and resolves with the tasks that it took effect on. */
  write(decide: (view: View) => Entry | undefined, isForClaim?: true): Promise<ListedTask[]> {
    const { board, id } = this.ctx;
    return this.inOrder(async () => {
      if (!this.isPresent) await board.lease(presenceKey(id), { ttlMs: FOR_LIFE_MS });
      this.isPresent = true;
      let turn = await board.lease(TURN_KEY);
      try {
        const sighting = await this.sight(isForClaim);
        if (this.isBehind(sighting)) {
          await turn.release();
          await this.reach(sighting);
          turn = await board.lease(TURN_KEY);
        }
        const entry = decide(this.viewAt(sighting));
        return entry ? await this.append(entry) : [];
      } finally {
        await turn.release();
      }
    });
  }

  private inOrder<Value>(work: () => Promise<Value>): Promise<Value> {
    const working = this.queue.then(work);
    this.queue = working.catch(() => {});
    return working;
  }

  private async append(entry: Entry): Promise<ListedTask[]> {
    const { version } = await this.ctx.board.append(LOG_KEY, entry);
    await this.fetch();
    this.applyUpTo(version);
    return (this.log.effects[version - 1] as number[]).map((id) => this.log.tasks[id - 1] as ListedTask);
  }

  private async sight(isForClaim?: true): Promise<Sighting> {
    const { ctx, log, entries } = this;
    await this.fetch();
    const claimants = new Set([
      ...ownersIn(log.tasks),
      ...entries.slice(log.effects.length).map(({ writer }) => writer),
    ]);
    // An end is not remembered, since `run.continue` revives agents that had ended.
    const others = [...claimants].filter((agent) => agent !== ctx.id);
    const leases = await Promise.all(others.map((agent) => ctx.board.get(presenceKey(agent))));
    const gone = others.filter((_, index) => !leases[index]?.value);
    // One that has just ended may have finished its task after the log was read.
    if (gone.length > 0) await this.fetch();
    const sighting = { length: entries.length, ended: gone, isForClaim };
    return ctx.step("task list", () => sighting);
  }

  /** Only ever in a replay of the run. */
  private isBehind({ length }: Sighting): boolean {
    return this.entries.length < length;
  }

  private async reach({ length }: Sighting): Promise<void> {
    try {
      await this.ctx.board.watch(LOG_KEY, { afterVersion: length - 1, timeoutMs: REPLAY_PATIENCE_MS });
    } catch (error) {
      if (!(error instanceof PurserError && error.code === "timeout")) throw error;
    }
    await this.fetch();
  }

  private viewAt(sighting: Sighting): View {
    this.applyUpTo(sighting.length);
    const ended = [...new Set(ownersIn(this.log.tasks))].filter((owner) => sighting.ended.includes(owner));
    return { tasks: this.log.tasks.map((task) => withoutClaimsOf(ended, task)), ended };
  }

  private applyUpTo(length: number): void {
    for (const { value, writer } of this.entries.slice(this.log.effects.length, length)) this.log.apply(value, writer);
  }

  private async fetch(): Promise<void> {
    for (const entry of await this.ctx.board.history(LOG_KEY, { afterVersion: this.entries.length }))
      this.entries.push(entry);
  }
}

const ownersIn = (tasks: ListedTask[]): string[] =>
  tasks.flatMap(({ state, owner }) => (state === "claimed" ? (owner as string) : []));
