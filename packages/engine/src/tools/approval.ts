import { setTimeout as sleep } from "node:timers/promises";
import { isAsyncFunction } from "node:util/types";
import {
  type Decision,
  digest,
  encodePayload,
  isJson,
  PurserError,
  parse,
  type StepInfo,
  type Summary,
  type Tool,
  type ToolCallInfo,
} from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import type { z } from "zod";
import { looseJsonSchema } from "../runtime/describe.js";
import type { Scope } from "../runtime/scope.js";
import { errorOf, handled, type Question } from "../runtime/step.js";
import { questionSchema } from "../steps/approval.js";
import { stepQuestion } from "../steps/user-step.js";

type Path = (string | number)[];

/** The parsed arguments that a person was shown. They come back with the decision, and are the ones that are used. */
interface Pin {
  args?: unknown;
  /** Where the strings that stand for dates are. */
  dates: Path[];
  /** A schema made something of them that JSON only describes, such as a class's instance. */
  isInexact?: true;
}

/** Where a schema has made something that has no JSON, the value that it was made from stands for it. */
export function pinOf({ files }: Scope, parsed: unknown, asGiven: unknown): Pin {
  const pin: Pin = { dates: [] };
  function describe(value: unknown, given: unknown, path: Path): unknown {
    if (value instanceof Date) return pin.dates.push(path) && value.toJSON();
    if (value === undefined || isJson(value)) return value;
    const part = (item: unknown, key: string | number): unknown => describe(item, Object(given)[key], [...path, key]);
    if (Array.isArray(value)) return value.map(part);
    if (Object.getPrototypeOf(value) === Object.prototype) {
      return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [key, part(item, key)]));
    }
    pin.isInexact = true;
    if (typeof value !== "object") return String(value);
    return (value as { toJSON?(): unknown }).toJSON?.() ?? given ?? String(value);
  }
  pin.args = describe(files.byRef(parsed), asGiven, []);
  // The order of keys is not kept by a hash, so it must not decide this list's.
  pin.dates.sort((one, other) => String(one).localeCompare(String(other), "en"));
  return pin;
}

function argumentsOf({ args, dates }: Pin): unknown {
  const root = [structuredClone(args)];
  for (const path of dates) {
    const steps = [0, ...path];
    const holder = steps.slice(0, -1).reduce((value: object, key) => Reflect.get(value, key), root);
    const key = steps.at(-1) as string | number;
    Reflect.defineProperty(holder, key, { value: new Date(Reflect.get(holder, key)) });
  }
  return root[0];
}

export interface Gated {
  tool: Tool;
  callId: string;
  /** The arguments as given, and as the tool's schema has them. */
  json: string | undefined;
  parsed: unknown;
}

/** What a tool's rule says of a call. An async function runs only once it is awaited, which a replay does not do. */
export function answerOf(
  { approval = false }: Tool,
  args: unknown,
  run: Pick<ToolCallInfo, "context" | "tenant" | "asked">,
): unknown {
  if (typeof approval !== "function") return approval;
  const ask = (): Promise<unknown> => Promise.resolve(approval(args, run));
  // biome-ignore lint/suspicious/noThenProperty: it is meant to be awaited
  if (isAsyncFunction(approval)) return { then: (...reactions: []) => ask().then(...reactions) };
  const answer = approval(args, run);
  return answer instanceof Promise ? handled(answer) : answer;
}

/** A rule that forgets to return must not wave a call through. */
function checkedAnswer({ name }: Tool, asks: unknown): boolean | { summary?: Summary; timeoutMs?: number } {
  const subject = `The approval rule of the tool "${name}"`;
  if (typeof asks === "boolean") return asks;
  if (typeof asks === "object" && asks !== null)
    return parse(questionSchema.partial(), asks, "invalid_option", subject);
  throw new PurserError("invalid_definition", `${subject} gave no answer. It must return true, false or { summary }.`);
}

/** The step that awaits a rule's answer, and journals it. */
export function ruleOf(scope: Scope, { tool, json }: Gated, asks: unknown): Question {
  const timeoutMs = tool.timeoutMs ?? scope.fleet.limits.toolTimeoutMs;
  async function answer({ signal }: StepInfo): Promise<unknown> {
    const done = new AbortController();
    const late = sleep(timeoutMs, undefined, { signal: AbortSignal.any([signal, done.signal]) }).then(() => {
      const message = `The approval rule of the tool "${tool.name}" took longer than ${timeoutMs} ms, so the call was not made.`;
      throw new PurserError("tool_timeout", message);
    });
    return checkedAnswer(tool, await Promise.race([asks, late]).finally(() => done.abort()));
  }
  const fingerprint = [json && JSON.parse(json)];
  const question = stepQuestion(scope, `approval rule of ${tool.name}`, answer, { fingerprint, isFree: true });
  return { ...question, request: { kind: "call", ofReply: true } };
}

const editSchemas = new WeakMap<z.ZodType, string>();

/** What a person's edit of the arguments is first checked against; nothing if the call cannot take an edit. */
function editSchemaOf({ isFormat1 }: Scope, { input, stage }: Tool): string | undefined {
  // A staged tool has read its arguments before it asks.
  if (isFormat1 || stage) return undefined;
  if (!input) return "{}";
  try {
    if (!editSchemas.has(input))
      editSchemas.set(input, JSON.stringify(looseJsonSchema(input, "input", { isClosed: true })));
  } catch {
    // zod can parse by a schema that it cannot describe.
    editSchemas.set(input, "{}");
  }
  return editSchemas.get(input);
}

/** `asks` is what the tool's `approval` said of the call. With a `refusal`, nobody is asked. */
export function approvalOf(scope: Scope, call: Gated, asks: unknown, refusal: string | undefined): Question {
  const { tool, callId, json, parsed } = call;
  const answer = checkedAnswer(tool, asks);
  const { summary, timeoutMs } = typeof answer === "object" ? answer : {};
  const given: unknown = json && JSON.parse(json);
  const pin = pinOf(scope, parsed, given);
  const { args } = pin;
  encodePayload(args, `The parsed input of the tool "${tool.name}"`, scope.fleet.limits);
  const details = JSON.stringify({ summary, tool: tool.name, callId, args });
  const question = { kind: "tool", details, resultSchema: editSchemaOf(scope, tool), timeoutMs } as const;
  return {
    label: `approval of ${tool.name}`,
    fingerprint: [given],
    tool,
    request: { kind: "approval", question, pin: JSON.stringify(pin), refusal },
  };
}

/** Throws unless the call was approved, and gives the arguments to make it with; nothing if those cannot be had again. */
export function approvedArguments(
  scope: Scope,
  { tool, json, parsed }: Gated,
  outcome: Outcome,
): Pick<Gated, "json" | "parsed"> | undefined {
  if (outcome.error) throw errorOf(`approval of ${tool.name}`, outcome.error);
  const { approved, by, reason } = outcome.value as Decision;
  if (!approved) {
    const message = `The call of "${tool.name}" was not approved${by ? ` by ${by}` : ""}${reason ? `: ${reason}` : "."}`;
    throw new PurserError("rejected", message, { stopReason: "rejected" });
  }
  // A question of format 1 showed the arguments as they were given, and has no pin.
  const pin = outcome.pin as Pin | undefined;
  if (!pin) return { json, parsed };
  const shown = JSON.stringify(pin.args);
  if (digest(pin) === digest(pinOf(scope, parsed, json && JSON.parse(json)))) return { json: shown, parsed };
  if (pin.isInexact) return undefined;
  return {
    json: shown,
    parsed: scope.files.withData(argumentsOf(pin)),
  };
}
