import type { ModelsCall } from "@purser/agents";
import {
  type Asked,
  digest,
  encodePayload,
  isDenied,
  isThenable,
  PurserError,
  type StagedCall,
  type Tool,
  withoutDates,
} from "@purser/core";
import type { Outcome, StepError } from "@purser/store/agent/steps";
import { check } from "../handler/check.js";
import { attemptWithRetries, type Scope } from "../runtime/scope.js";
import { errorOf, type Question } from "../runtime/step.js";
import { answerOf, approvalOf, approvedArguments, type Gated, ruleOf } from "./approval.js";
import { editIn, followEdits, type Making } from "./edits.js";
import { mayRepeat } from "./operations.js";
import { performTool } from "./perform-tool.js";
import { ToolCall } from "./tool-call.js";

const ALREADY_DONE = { code: "already_done", message: "This call was made already." };

/** The agent's own copy of a tool: a test may have replaced what it runs. */
export function listedTool({ agent }: Scope, tool: Tool): Tool {
  const listed = agent.tools.find(({ name }) => name === tool?.name);
  if (listed) return listed;
  throw new PurserError(
    "not_allowed",
    `Agent "${agent.role}" may not use the tool "${tool?.name}". Add it to that agent's tools.`,
  );
}

function denialOf({ fleet }: Scope, { name }: Tool): StepError | undefined {
  if (!isDenied(fleet, name)) return undefined;
  return { code: "not_allowed", message: `The tool "${name}" is in the fleet's deniedTools, so no role may call it.` };
}

function outdated({ name }: Tool): StepError {
  const message = `The input schema of the tool "${name}" has changed since this call was approved, and no longer gives the arguments that were shown. Call it again, to ask anew.`;
  return { code: "approval_outdated", message };
}

/** A call whose arguments have been checked. */
interface Checked extends Omit<Gated, "callId"> {
  /** The idempotency key of the first such call. */
  base: string;
  fingerprint: string;
  asked?: Asked;
  isSequel?: true;
}

interface Terms {
  idempotencyKey: string;
  /** Redis gives it, so that it is journalled, and a call from before it applied can still be replayed. */
  refusal?: StepError;
  isRepeat?: true;
}

/** `edited` has the arguments that the call was made with, if a person changed them. */
type Performed = Outcome & { error?: undefined; edited?: unknown };

function checkCall(scope: Scope, given: Tool, args: unknown): Checked {
  const { fleet, instance, files } = scope;
  const tool = listedTool(scope, given);
  const subject = `The input of the tool "${tool.name}"`;
  const storable = scope.isFormat1 ? args : files.byRef(withoutDates(tool.input, args));
  const json = encodePayload(storable, subject, fleet.limits);
  // From the JSON, so that the handler cannot change the arguments between the ask and the try.
  const parsed = check(scope, [tool.input], files.withData(json && JSON.parse(json)), "invalid_input", subject);
  // The arguments as given: what a schema makes of them need not be JSON, or the same twice.
  return {
    tool,
    json,
    parsed,
    base: digest([scope.firstRunId, instance.id, tool.name, args]),
    fingerprint: digest([args]),
  };
}

/** Asks for approval if need be, and makes the call. It resolves only with a good outcome. */
async function perform(scope: Scope, checked: Checked, terms: Terms): Promise<Performed> {
  const { instance, execution, artifacts, files } = scope;
  const { tool, fingerprint, asked } = checked;
  const { id, context, tenant } = instance;
  const { idempotencyKey, isRepeat } = terms;
  const refusal = denialOf(scope, tool) ?? terms.refusal;
  const call = { ...checked, callId: digest([scope.firstRunId, id, execution.nextStep]) };
  const info = {
    idempotencyKey,
    callId: call.callId,
    context,
    runId: scope.firstRunId,
    tenant,
    artifacts,
    ...(asked && { asked }),
  };
  const label = `call ${tool.name}`;
  const callWith = (args: Pick<Gated, "json" | "parsed"> | undefined): Question => ({
    label,
    fingerprint,
    request: { kind: "call", capability: { kind: "tool", name: tool.name }, unsafe: tool.effect === "unsafe" },
    work: new ToolCall(scope, tool, { ...(args ?? call), isRepeat, refusal: args ? refusal : outdated(tool) }, info),
    load: (value) => files.load(value),
    tool,
  });

  const run = { context, tenant, ...(asked && { asked }) };
  const asks = checked.isSequel ? false : answerOf(tool, call.parsed, run);
  const refused = JSON.stringify(refusal);
  const stages = {
    rule: () => ruleOf(scope, call, asks),
    approval: (answer: unknown) =>
      approvalOf(scope, call, answer === false || isThenable(answer) ? true : answer, refused),
    call: () => callWith(call),
  };
  const stageFor = (answer: unknown): keyof typeof stages =>
    isThenable(answer) ? "rule" : answer === false ? "call" : "approval";
  const settled = execution.player?.gateOf?.(tool.name, {
    approval: [call.json && JSON.parse(call.json)],
    call: fingerprint,
  });
  let stage = stageFor(checked.isSequel ? false : (settled ?? asks));
  let question = stages[stage](asks);
  // Whether a call needs approval was fixed when it was first asked, whatever the rule is now.
  let first = await execution.attempt(question, (recorded) => {
    stage = recorded === label ? "call" : recorded.startsWith("approval") ? "approval" : "rule";
    question = stage === "approval" ? approvalOf(scope, call, true, undefined) : stages[stage]();
    return question;
  });
  let ruling = asks;
  if (stage === "rule") {
    if (first.error) throw errorOf(question.label, first.error);
    ruling = first.value;
    stage = stageFor(ruling);
    question = stages[stage](ruling);
    first = await execution.attempt(question);
  }
  const making: Making =
    stage !== "approval"
      ? { question, outcome: first }
      : editIn(first) === undefined
        ? { question: callWith(approvedArguments(scope, call, first)) }
        : await followEdits(scope, call, first, { callWith, timeoutMs: Object(ruling).timeoutMs });
  const outcome = await attemptWithRetries(scope, tool.retry?.attempts ?? 1, making.question, making.outcome);
  if (outcome.error) throw errorOf(label, outcome.error);
  return making.edited === undefined ? outcome : { ...outcome, edited: making.edited };
}

function performAnew(scope: Scope, call: Checked, isKept: boolean): Promise<Performed> {
  return scope.operations.begin(call.base, isKept, (idempotencyKey) => perform(scope, call, { idempotencyKey }));
}

/** Calls a tool that has `stage`. A repeat of a call is made again. */
function stageTool(scope: Scope, checked: Checked): unknown {
  const { tool, parsed, asked } = checked;
  async function call({ state, isSequel, ...own }: StagedCall<unknown, unknown>): Promise<unknown> {
    const staged = {
      ...checked,
      isSequel,
      tool: { ...tool, ...own },
      fingerprint: digest([checked.fingerprint, state]),
    };
    return (await performAnew(scope, staged, false)).value;
  }
  return tool.stage?.(scope.ctx as never, parsed as never, { asked, call } as never);
}

/** `ctx.call`. Each is an operation of its own. */
export async function callTool(scope: Scope, tool: Tool, args: unknown): Promise<unknown> {
  const call = checkCall(scope, tool, args);
  if (call.parsed instanceof Promise) call.parsed = await call.parsed;
  if (call.tool.stage) return stageTool(scope, call);
  if (call.tool.perform) return performTool(scope, call, denialOf(scope, call.tool));
  return (await performAnew(scope, call, call.tool.effect !== "read")).value;
}

/** A model may repeat itself by mistake. The journal says what came of that, so a deploy may change the tool's effect. */
export function modelsCall(scope: Scope): ModelsCall {
  return async (tool, args, asked) => {
    const call = { ...checkCall(scope, tool, args), asked };
    if (call.parsed instanceof Promise) call.parsed = await call.parsed;
    if (call.tool.stage) return { result: await stageTool(scope, call) };
    if (call.tool.perform) return { result: await performTool(scope, call, denialOf(scope, call.tool)) };
    const earlier = scope.operations.latest(call.base);
    try {
      const { value, shown, edited, isRepeat } = await (!earlier || mayRepeat(call.tool)
        ? performAnew(scope, call, true)
        : perform(scope, call, {
            idempotencyKey: earlier.key,
            isRepeat: true,
            refusal: call.tool.effect === "unsafe" ? ALREADY_DONE : undefined,
          }));
      return { result: value, shown, edited, repeat: isRepeat && "made_again" };
    } catch (error) {
      if (!earlier || (error as PurserError).code !== ALREADY_DONE.code) throw error;
      const { value, shown, edited } = (await earlier.result) as Performed;
      return { result: value, shown, edited, repeat: "not_made" };
    }
  };
}
