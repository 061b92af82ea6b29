import type { ErrorInfo, PastAgent, PastStep } from "@purser/core";

/** These end an agent for what a step gave it, with no step that failed. Each has the start of that step's label. */
const BAD_VALUE: Record<string, string> = {
  invalid_output: "model ",
  no_progress: "model ",
  invalid_event: "wait for ",
};
const WORK = /^(model|embed|call|step) /;
const MEMORY_WRITE = /^step memory (set|update|delete) /;
/** Its value lists the agents that had `ended`, whose claims were then free to take. */
const TASK_LIST_SIGHTING = "step task list";

/** The failure that a step's outcome amounts to. A budget's has no message yet. */
type Fault = Pick<ErrorInfo, "code"> & { message?: string };

function forget(step: PastStep): void {
  step.outcome = step.order = step.due = undefined;
}

/**
 * Works out which outcomes a successor is to reuse, by taking the others out of the agents' steps. A failure stands if
 * its agent went on from it, since to make that call again would lead away from the work, and the effects, that followed.
 */
export class Plan {
  /** Set if a person must agree before the successor does anything. */
  question: string | undefined;
  private readonly byId: Map<string, PastAgent>;
  private readonly effects = new Map<PastAgent, string | undefined>();
  private readonly revived = new Set<string>();

  /** `reads` names the tools that have no effect. */
  constructor(agents: PastAgent[], reads: readonly string[]) {
    this.byId = new Map(agents.map((agent) => [agent.id, agent]));
    for (const step of agents.flatMap(({ steps }) => steps)) {
      const mayHaveActed = step.isInDoubt || (step.outcome !== undefined && !step.outcome.error);
      const tool = /^call (.*)/s.exec(step.label)?.[1];
      const acts = tool === undefined ? MEMORY_WRITE.test(step.label) : !reads.includes(tool);
      step.isEffect = (mayHaveActed && acts) || undefined;
    }
    for (const step of agents.flatMap(({ steps }) => steps))
      if (step.started && this.effectOf(step)) step.isEffect = true;
    if (agents[0]) this.reopen(this.ownerOf(agents[0]));
    this.question ??= this.questionOfClaims(agents);
  }

  /** A revived agent makes its claims again, and so does one that took them over. */
  private questionOfClaims(agents: PastAgent[]): string | undefined {
    for (const { id, steps } of agents) {
      const gone = steps
        .filter(({ label, outcome }) => label === TASK_LIST_SIGHTING && Object(outcome?.value).isForClaim)
        .flatMap(({ outcome }): string[] => Object(outcome?.value).ended)
        .find((other) => this.revived.has(other));
      if (gone !== undefined)
        return `In the earlier run, "${id}" found that "${gone}" had ended, and may have taken over its tasks of the task list. Going on revives "${gone}", so both may do the same task. Go on?`;
    }
    return undefined;
  }

  private ownerOf(first: PastAgent): PastAgent {
    let agent = first;
    while (agent.handedTo && this.byId.has(agent.handedTo) && !agent.failure)
      agent = this.byId.get(agent.handedTo) as PastAgent;
    return agent;
  }

  private childOf({ label, started }: PastStep): PastAgent | undefined {
    return this.byId.get(started ?? /^(?:result of|cancel) (.*)/s.exec(label)?.[1] ?? "");
  }

  /** The label of a call with an effect that this step made, itself or through the agents that it started. */
  private effectOf(step: PastStep): string | undefined {
    const agent = this.byId.get(step.started ?? "");
    if (!agent) return step.isEffect && step.label;
    if (!this.effects.has(agent)) {
      this.effects.set(agent, undefined);
      this.effects.set(agent, agent.steps.map((own) => this.effectOf(own)).find(Boolean));
    }
    return this.effects.get(agent);
  }

  private faultOf(step: PastStep): Fault | undefined {
    const { label, outcome, order } = step;
    if (order === undefined) return undefined;
    if (outcome?.error) return outcome.error;
    const { approved, lapsed } = Object(outcome?.value) as { approved?: boolean; lapsed?: string };
    if (label.startsWith("approval of ") ? !approved : /^(approval|conflict)$/.test(label) && lapsed)
      return { code: "rejected" };
    const child = /^(delegate|result of) /.test(label) ? this.childOf(step) : undefined;
    return child && this.ownerOf(child).failure;
  }

  /** A step that an earlier run made and the last did not reach has no `asked`, and counts only if it had an effect. */
  private wasProgress(step: PastStep): boolean {
    if (this.effectOf(step) || (step.outcome?.messages && step.asked !== undefined)) return true;
    const child = this.byId.get(step.started ?? "");
    const isDone = child ? !this.ownerOf(child).failure : WORK.test(step.label) && step.outcome && !step.outcome.error;
    return step.asked !== undefined && Boolean(isDone);
  }

  private reopen(agent: PastAgent): void {
    const { failure, steps } = agent;
    if (!failure) return;
    agent.failure = undefined;
    this.revived.add(agent.id);
    const askedAt = ({ asked = Number.POSITIVE_INFINITY }: PastStep): number => asked;
    const progressAt = steps.reduce((at, step) => (this.wasProgress(step) ? Math.max(at, askedAt(step)) : at), 0);
    // A stop is the client's decision, and stands unless it is what ended the agent.
    const failed = steps.filter((step) => {
      const code = this.faultOf(step)?.code;
      return code !== undefined && (code !== "reply_stopped" || code === failure.code);
    });
    const cause = failed.findLast((step) => {
      const { code, message = failure.message } = this.faultOf(step) as Fault;
      return code === failure.code && message === failure.message;
    });
    const effectAfter = ({ order = 0 }: PastStep): string | undefined =>
      steps.map((step) => (askedAt(step) > order ? this.effectOf(step) : undefined)).find(Boolean);

    // As when a payment was refunded because the step after it had failed.
    const later = cause && effectAfter(cause);
    if (later) {
      this.question ??= `In the earlier run, "${agent.id}" went on to "${later}" after "${cause.label}" had failed. Going on tries what failed again, and undoes nothing that followed. Go on?`;
    }
    const source = cause ? undefined : BAD_VALUE[failure.code];
    const bad = source && steps.findLast(({ label, outcome }) => label.startsWith(source) && outcome !== undefined);
    if (bad && !effectAfter(bad)) forget(bad);

    const undone = new Set(failed.filter((step) => step === cause || (step.order as number) >= progressAt));
    for (const step of steps) {
      const child = this.childOf(step);
      if (!child || !(step.label.startsWith("cancel ") || this.faultOf(step))) continue;
      this.ownerOf(child).isPassedOver = !undone.has(step) || undefined;
    }
    for (const step of undone) forget(step);
    for (const child of steps.map(({ started }) => this.byId.get(started ?? ""))) {
      if (child && !this.ownerOf(child).isPassedOver) this.reopen(this.ownerOf(child));
    }
  }
}
