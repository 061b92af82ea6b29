// The life of work that a model has started and need not wait for: it is started, stopped or awaited, and ends in a notice.
import { type Budget, type Context, type Message, parse, STOP_TOOL_NAME, WAIT_TOOL_NAME } from "@purser/core";
import { z } from "zod";
import type { Action } from "./actions.js";
import type { Companion } from "./companions.js";
import { describeFailure, endsTheLoop } from "./failures.js";
import { stateOf } from "./inside.js";
import { NOTICE_RULE, notice, noticeOf } from "./notices.js";
import { shapeOf } from "./shape.js";

export interface Work {
  id: string;
  result: Promise<unknown>;
  /** `result` must settle after this. */
  stop(): Promise<void>;
  /** Asked once it has ended. */
  usage?(): Promise<Budget>;
  /** What its model is to hear of before it ends. */
  news?: News;
}

/** Only a step's outcome may add to it, so that a replay has the same. */
export class News {
  readonly items: { text: string; data: object }[] = [];
  private readonly waiting: (() => void)[] = [];

  add(text: string, data: object): void {
    this.items.push({ text, data });
    for (const wake of this.waiting.splice(0)) wake();
  }

  /** Resolves once it has more than that many items. */
  async beyond(count: number): Promise<void> {
    if (this.items.length <= count) await new Promise<void>((resolve) => this.waiting.push(resolve));
  }
}

interface Running {
  work: Work;
  ending: Promise<PromiseSettledResult<unknown>>;
  /** How many items of its news the model has had. */
  heard: number;
  hasEnded?: boolean;
  isStopped?: boolean;
}

const UNTIL_THEN = `You know nothing of its result until a notice gives it, so never guess. ${NOTICE_RULE} Go on with other work, or call ${WAIT_TOOL_NAME}. You cannot answer before that notice; ${STOP_TOOL_NAME} ends work that you no longer need.`;

/** An instance's background work. Each piece is pending until its model has had the notice of its end. */
export class Background implements Companion {
  /** Something else that ends a wait, since the work may be waiting for this agent. */
  interruption: (() => Promise<void>) | undefined;
  private readonly pending = new Map<string, Running>();
  private starting = 0;
  /** The model's last reply was an answer, and was refused. */
  private wasRefused = false;
  private refusals = 0;

  constructor(private readonly ctx: Context) {}

  get isPending(): boolean {
    return this.pending.size + this.starting > 0;
  }

  /** Gives what to tell the model. */
  async start(begin: () => Promise<Work>): Promise<{ started: string; note: string }> {
    this.starting++;
    const work = await begin().finally(() => this.starting--);
    const ending = Promise.allSettled([work.result]).then(([settled]) => {
      running.hasEnded = true;
      return settled;
    });
    const running: Running = { work, ending, heard: 0 };
    this.pending.set(work.id, running);
    return { started: work.id, note: UNTIL_THEN };
  }

  async stop(id: string): Promise<void> {
    const running = this.find(id);
    running.isStopped = true;
    await running.work.stop();
    await running.ending;
  }

  /** Waits until that work, or else any, has ended or has news; or for an interruption. */
  async wait(id?: string): Promise<{ ended: string[]; running: string[] }> {
    const awaited = id === undefined ? [...this.pending.values()] : [this.find(id)];
    if (awaited.length === 0) return { ended: [], running: [] };
    const news = awaited.flatMap(({ work, heard }) => work.news?.beyond(heard) ?? []);
    await Promise.race([
      ...awaited.map(({ ending }) => ending),
      ...news,
      ...(this.interruption ? [this.interruption()] : []),
    ]);
    const ended = await this.ended();
    return { ended, running: [...this.pending.keys()].filter((other) => !ended.includes(other)) };
  }

  brief(): Promise<Message[]> | undefined {
    if (!this.wasRefused) this.refusals = 0;
    this.wasRefused = false;
    return this.pending.size > 0 ? this.notices() : undefined;
  }

  object(): Promise<Message[]> | undefined {
    return this.pending.size > 0 ? this.refuse() : undefined;
  }

  private async refuse(): Promise<Message[]> {
    const text = `That was not taken as your answer, since you have not seen the end of this background work. Call ${WAIT_TOOL_NAME} or ${STOP_TOOL_NAME}, and answer when all of it has ended.`;
    const refusal = notice(text, { pending: [...this.pending.keys()] });
    this.wasRefused = true;
    // A model that only says that it is waiting would use up its rounds.
    if (++this.refusals > 1) await this.wait();
    return [refusal];
  }

  private find(id: string): Running {
    const running = this.pending.get(id);
    if (running) return running;
    throw new Error(
      `No background work "${id}" is pending. These are: ${[...this.pending.keys()].join(", ") || "none"}.`,
    );
  }

  /** A step, since in a replay of the run the work may end sooner or later than it did. */
  private async ended(): Promise<string[]> {
    const look = (): string[] => [...this.pending].flatMap(([id, { hasEnded }]) => (hasEnded ? id : []));
    return (await this.ctx.step("background", look)).filter((id) => this.pending.has(id));
  }

  private async notices(): Promise<Message[]> {
    const mayHaveNews = [...this.pending.values()].some(({ work }) => work.news);
    const told = mayHaveNews ? await this.noticesOfNews() : [];
    const ids = await this.ended();
    for (const id of ids) told.push(await this.noticeOfEnd(this.find(id)));
    for (const id of ids) this.pending.delete(id);
    return told;
  }

  /** A step, for the same reason as `ended`. */
  private async noticesOfNews(): Promise<Message[]> {
    const look = (): (News["items"][number] & { id: string })[] =>
      [...this.pending].flatMap(
        ([id, { work, heard }]) => work.news?.items.slice(heard).map((item) => ({ id, ...item })) ?? [],
      );
    return (await this.ctx.step("background news", look)).flatMap(({ id, text, data }) => {
      const running = this.pending.get(id);
      if (!running) return [];
      running.heard++;
      return notice(text, { id, ...data });
    });
  }

  private async noticeOfEnd({ work, ending, isStopped }: Running): Promise<Message> {
    const end = await ending;
    if (end.status === "rejected" && endsTheLoop(end.reason)) throw end.reason;
    const head = { id: work.id, usage: await work.usage?.() };
    if (end.status === "fulfilled")
      return noticeOf(this.ctx, "Background work has finished.", head, "result", end.value);
    const text = isStopped ? "Background work has been stopped." : "Background work has failed.";
    return noticeOf(this.ctx, text, head, "failure", describeFailure(end.reason));
  }
}

export const backgroundOf = (ctx: Context): Background => stateOf(ctx, "background", () => new Background(ctx));

const which = z.object({ id: z.string().describe("The id that it was started under.") });
const whichOrAny = which.partial();

export function backgroundActions(background: Background): Action[] {
  const action = (name: string, description: string, input: z.ZodType, perform: Action["perform"]): Action => ({
    spec: { name, description, inputSchema: shapeOf(input).schema },
    companion: background,
    perform,
  });
  const waiting =
    "Wait until that background work ends or, with no id, until any does. Its result follows in a notice.";
  return [
    {
      ...action(WAIT_TOOL_NAME, waiting, whichOrAny, async (args) => ({
        result: await background.wait(parse(whichOrAny, args, "invalid_input", "The request").id),
      })),
      // Each message that interrupts it gives the same result.
      get polling() {
        return background.isPending;
      },
    },
    action(STOP_TOOL_NAME, "Stop background work that you no longer need.", which, async (args) => {
      const { id } = parse(which, args, "invalid_input", "The request");
      await background.stop(id);
      return { result: { ended: [id] } };
    }),
  ];
}

/** The same action, refused while background work is pending. */
export function afterBackground(background: Background, action: Action): Action {
  async function perform(...given: Parameters<Action["perform"]>): ReturnType<Action["perform"]> {
    // The round's other calls begin first, and one of them may start some.
    await Promise.resolve();
    if (!background.isPending) return action.perform(...given);
    throw new Error(`Background work is pending. Call ${WAIT_TOOL_NAME} or ${STOP_TOOL_NAME} first.`);
  }
  return { ...action, perform };
}
