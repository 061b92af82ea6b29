import { insideOf } from "@purser/agents";
import { digest, encodePayload, factsOf, failureOf, type Message, PurserError, unfinishedTextOf } from "@purser/core";
import type { Logger } from "@purser/core/log";
import type { Ending } from "@purser/store/agent/turns";
import { consult, mayReuse } from "../reuse/reuse.js";
import type { Scope } from "../runtime/scope.js";
import { shorten } from "../runtime/step.js";
import { askToGoOn } from "../steps/approval.js";
import { inside } from "../steps/teamwork.js";
import { rememberAnswer, rememberTask } from "../steps/thread.js";
import { check } from "./check.js";
import { createContext } from "./context.js";
import { drive } from "./drive.js";
import { checkHandback } from "./handback.js";
import { writeInstructions } from "./instructions.js";

const MAX_LISTED = 500;

/** What an output says that it rests on, and is unsure of, for its envelope. */
function groundsOf(output: unknown): Pick<Ending, "refs" | "uncertainties"> {
  const { refs, evidence, uncertainties } = (output ?? {}) as Record<string, unknown>;
  const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const encode = (items: unknown[]): string | undefined => {
    const texts = [...new Set(items.filter((item) => typeof item === "string"))].slice(0, MAX_LISTED);
    return texts.length > 0 ? JSON.stringify(texts) : undefined;
  };
  const cited = listOf(evidence).map((item) => (item as { ref?: unknown } | null)?.ref);
  return { refs: encode([...listOf(refs), ...cited]), uncertainties: encode(listOf(uncertainties)) };
}

async function produce(scope: Scope, inherited: readonly Message[], log: () => Logger): Promise<Ending> {
  const { fleet, agent, instance } = scope;
  if (scope.goOnQuestion) await askToGoOn(scope, scope.goOnQuestion);
  const parsed = check(scope, [agent.input], scope.task.input, "invalid_input", `The input of "${agent.role}"`);
  const input = parsed instanceof Promise ? await parsed : parsed;
  if (typeof input === "object" && factsOf(agent.input).hasTransforms) scope.parsedHash = digest(input);
  const roles = [...new Set([agent.role, ...instance.owes])];
  const answerable = roles.flatMap((role) => fleet.agents.filter((other) => other.role === role));
  const schemas = answerable.flatMap(({ output }) => output ?? []);
  const ctx = createContext(scope, log);
  scope.ctx = ctx;
  if (!agent.run || agent.tools.length > 0) insideOf(ctx, () => inside(scope));

  if (instance.earlier.length === 0) rememberTask(scope);
  const writing = agent.run ? undefined : writeInstructions(scope, input);
  const written = writing instanceof Promise ? await writing : writing;
  const consulted = mayReuse(scope) ? await consult(scope, written) : undefined;
  if (consulted && "reused" in consulted) {
    const { output, reused } = consulted;
    await checkHandback(ctx, scope, input, output);
    return { stopReason: "done", output: JSON.stringify(output), reused: JSON.stringify(reused), ...groundsOf(output) };
  }
  // A model's answer has been through the schemas already.
  let output = await (agent.run
    ? agent.run(ctx, input as never)
    : drive(ctx, scope, input, written, inherited, schemas));

  const subject = `The output of "${agent.role}"`;
  if (agent.run) {
    const owed = answerable.filter(({ role, output }) => output && role !== agent.role).map(({ role }) => `"${role}"`);
    const checked = check(
      scope,
      schemas,
      output,
      "invalid_output",
      owed.length > 0 ? `${subject}, answering for ${owed.join(" and ")},` : subject,
    );
    output = checked instanceof Promise ? await checked : checked;
  }
  const json = encodePayload(output, subject, fleet.limits);
  // Before the check, which may have a conversation of its own.
  const saving = instance.order.keep && !agent.run ? scope.conversations.save(ctx.artifacts) : undefined;
  const conversation = await saving;
  await checkHandback(ctx, scope, input, output);
  if (consulted) await consulted.keep(output, json);
  rememberAnswer(scope, output);
  return { stopReason: "done", output: json, conversation, ...groundsOf(output) };
}

function endingOf(thrown: unknown, { fleet, conversations }: Scope): Ending {
  const { stopReason, error, stoppedAgent, cycle, partial } = failureOf(thrown);
  // Under a handback check, the text of its own model's last reply must not get to its parent unchecked.
  const isWithheld = conversations.transcript && unfinishedTextOf(thrown) !== undefined;
  return {
    stopReason,
    error: JSON.stringify({ ...error, message: shorten(error.message) }),
    partial: encodePayload(isWithheld ? undefined : partial, "The partial result", fleet.limits),
    stoppedAgent,
    cycle,
  };
}

/** Runs an agent from its input to its ending. It does not reject. */
export async function runHandler(scope: Scope, inherited: readonly Message[], log: () => Logger): Promise<Ending> {
  try {
    return await Promise.race([produce(scope, inherited, log), scope.sdk.guard.ended]);
  } catch (error) {
    if (!(error instanceof PurserError)) log().warn({ err: error }, "a handler threw");
    try {
      // It has been shown, so it stays in the thread.
      rememberAnswer(scope, unfinishedTextOf(error));
      return endingOf(error, scope);
    } catch {
      return endingOf(new Error("The handler threw something that cannot be stored. Throw an Error."), scope);
    }
  }
}
