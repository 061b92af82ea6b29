import { DATA_RULE, type Message, markAsData, messageOf, PurserError, splitFiles, textOf } from "@purser/core";
import { z } from "zod";
import { answerSchema, judge } from "./answer.js";
import type { Companion, Progress } from "./companions.js";
import type { LoopModel } from "./model.js";
import { notice } from "./notices.js";
import { setupOf } from "./prompts.js";
import { beginningOf } from "./spill.js";
import { isStop } from "./steering.js";

// In characters.
const MAX_AIM = 3_000;
const MAX_PART = 600;
const MAX_RECENT = 12_000;
const LATER_MESSAGES = 5;

const INSTRUCTIONS =
  "You check whether an agent has drifted from its purpose. You get the `goal` of the whole run, the agent's `instructions` and " +
  "its own `task`, any `laterRequests` from its user, which may change that task, and its `recent` steps. It has drifted if those " +
  "steps serve neither its task nor the goal. Slow progress, mistakes and groundwork are not drift. Give your reason in one sentence. " +
  DATA_RULE;

const rulingSchema = z.object({ reason: z.string(), drifted: z.boolean() });
type Ruling = z.output<typeof rulingSchema>;

/** What a check goes by. It is journalled, so a deploy may change any of it. */
export interface DriftTerms {
  judge: string;
  goal: string;
  instructions?: string;
}

export interface DriftRuntime {
  /** Whether there is a check after this many rounds of tools. A replay gets the same answer, whatever the fleet says now. */
  isDue(rounds: number): boolean;
  terms(): Promise<DriftTerms>;
  model(judge: string): Pick<LoopModel, "call">;
  warn(code: string, message: string): void;
}

/** Any value as text of a bounded length, with no file's data. */
export function excerptOf(value: unknown, length = MAX_AIM): string {
  const { rest } = splitFiles(value ?? "");
  const text = typeof rest === "string" ? rest : JSON.stringify(rest);
  return text.length <= length ? text : `${beginningOf(text, length)}… (cut)`;
}

const saidIn = ({ content }: Message): string => (typeof content === "string" ? content : textOf(content as never));

/** On a second try, the last message of the opening says only what was wrong with the first. */
function taskIn({ messages, task }: Progress): string {
  const before = messages[messages.indexOf(task as Message) - 1];
  const said = [before?.role === "user" ? before : undefined, task].flatMap((message) =>
    message ? saidIn(message) : [],
  );
  return said.map((text) => excerptOf(text, MAX_AIM / said.length)).join("\n\n");
}

function stepsIn({ role, content }: Message): object[] {
  const short = (value: unknown): string => excerptOf(value, MAX_PART);
  if (typeof content === "string") return [{ [role]: short(content) }];
  return content.flatMap((part): object[] => {
    if (part.type === "tool_call") return [{ called: short(part.name), with: short(part.args) }];
    if (part.type === "tool_result") return [{ resultOf: short(part.name), was: short(part.result) }];
    return part.type === "text" ? [{ [role]: short(part.text) }] : [];
  });
}

function recentSteps({ messages, task }: Progress): object[] {
  const recent: object[] = [];
  let length = 0;
  for (const message of messages.slice(messages.indexOf(task as Message) + 1).toReversed()) {
    for (const step of stepsIn(message).toReversed()) {
      length += JSON.stringify(step).length;
      if (length > MAX_RECENT) return recent;
      recent.unshift(step);
    }
  }
  return recent;
}

/** Has a judge look at an instance's work now and then. Nothing that the judge does or fails to do ends the work. */
export class DriftWatch implements Companion {
  private rounds = 0;
  private readonly counted = new WeakSet<Message>();
  /** By loop, as it was before any compaction. */
  private readonly tasks = new WeakMap<Progress, string>();
  private hasFailed = false;

  constructor(private readonly runtime: DriftRuntime) {}

  brief(progress: Progress): Promise<Message[]> | undefined {
    const { messages, task } = progress;
    if (!this.tasks.has(progress)) this.tasks.set(progress, taskIn(progress));
    const results = messages.findLast((message) => message.role === "tool" || message === task);
    if (!results || results === task || this.counted.has(results)) return undefined;
    this.counted.add(results);
    return this.runtime.isDue(++this.rounds) ? this.check(progress).catch((error) => this.giveUp(error)) : undefined;
  }

  private async check(progress: Progress): Promise<Message[]> {
    const { judge: name, goal, instructions } = await this.runtime.terms();
    const later = progress.heard.slice(-LATER_MESSAGES).map((message) => excerptOf(saidIn(message), MAX_PART));
    const aims = {
      goal,
      task: this.tasks.get(progress),
      laterRequests: later.length > 0 ? later : undefined,
    };
    const { drifted, reason } = await this.ask(name, { ...aims, instructions, recent: recentSteps(progress) });
    if (!drifted) return [];
    const why = excerptOf(reason, MAX_PART);
    this.runtime.warn("drift", `After ${this.rounds} rounds, the judge finds that this agent has drifted: ${why}`);
    // The judge has read what strangers wrote, so its own words do not go to the agent.
    const text =
      "A check of your recent steps finds that they have drifted from your purpose. Here again are the goal of the whole run, and your own task in it. Go back to your task.";
    return [notice(text, aims)];
  }

  private async ask(name: string, facts: object): Promise<Ruling> {
    const setup = setupOf({ fixed: INSTRUCTIONS }, [], [], answerSchema([rulingSchema]));
    const { verdict } = await this.runtime
      .model(name)
      .call(
        { ...setup, messages: [{ role: "user", content: markAsData(facts) }] },
        { isQuiet: true, isOptional: true, judge: (said) => judge(said, [rulingSchema]) },
      );
    if (verdict && "output" in verdict) return verdict.output as Ruling;
    throw new PurserError("invalid_output", "The judge's reply was not a ruling: { reason, drifted }.");
  }

  private giveUp(error: unknown): Message[] {
    // What the judge had said is not the agent's reply.
    if (isStop(error)) throw new PurserError("reply_stopped", messageOf(error), { stopReason: "cancelled" });
    const message = `A check for drift could not be made, and the agent goes on: ${excerptOf(messageOf(error), MAX_PART)}`;
    if (!this.hasFailed) this.runtime.warn("drift_unchecked", message);
    this.hasFailed = true;
    return [];
  }
}
