import { type Decision, digest, encodePayload, isJson, PurserError, parse, replaceIn, type Tool } from "@purser/core";
import type { Outcome } from "@purser/store/steps";
import { questionSchema } from "../people.js";
import type { Scope } from "../scope.js";
import { errorOf, type Question } from "../step.js";

const DATE = "purser:date";

/** The parsed arguments that a person was shown. They come back with the decision, and are the ones that are used. */
interface Pin {
  args?: unknown;
  /** A schema made something of them that JSON only describes, such as a class's instance. */
  isInexact?: true;
}

const isMarkedDate = (value: unknown): value is Record<typeof DATE, string> => DATE in Object(value);

/** Where a schema has made something that has no JSON, the value that it was made from stands for it. */
function pinOf({ files }: Scope, parsed: unknown, asGiven: unknown): Pin {
  const pin: Pin = {};
  function describe(value: unknown, given: unknown): unknown {
    if (value instanceof Date) return { [DATE]: value.toJSON() };
    if (value === undefined || isJson(value)) return value;
    const from = Object(given) as Record<string, unknown>;
    if (Array.isArray(value)) return value.map((item, index) => describe(item, from[index]));
    if (Object.getPrototypeOf(value) === Object.prototype) {
      return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [key, describe(item, from[key])]));
    }
    pin.isInexact = true;
    if (typeof value !== "object") return String(value);
    return (value as { toJSON?(): unknown }).toJSON?.() ?? given ?? String(value);
  }
  pin.args = describe(files.byRef(parsed), asGiven);
  return pin;
}

const shownOf = ({ args }: Pin): unknown => replaceIn(args, isMarkedDate, (date) => date[DATE]);

export interface Gated {
  tool: Tool;
  callId: string;
  /** The arguments as given, and as the tool's schema has them. */
  json: string | undefined;
  parsed: unknown;
}

/** `asks` is what the tool's `approval` said of the call. With a `refusal`, nobody is asked. */
export function approvalOf(scope: Scope, call: Gated, asks: unknown, refusal: string | undefined): Question {
  const { tool, callId, json, parsed } = call;
  const subject = `The approval rule of the tool "${tool.name}"`;
  if (asks !== true && (typeof asks !== "object" || asks === null || asks instanceof Promise)) {
    throw new PurserError(
      "invalid_definition",
      `${subject} gave no answer. It must return true, false or { summary }, and not a promise.`,
    );
  }
  const { summary, timeoutMs } = parse(questionSchema.partial(), asks === true ? {} : asks, "invalid_option", subject);
  const given: unknown = json && JSON.parse(json);
  const pin = pinOf(scope, parsed, given);
  const args = shownOf(pin);
  encodePayload(args, `The parsed input of the tool "${tool.name}"`, scope.fleet.limits);
  const details = JSON.stringify({ summary, tool: tool.name, callId, args });
  return {
    label: `approval of ${tool.name}`,
    fingerprint: [given],
    tool,
    request: { kind: "approval", question: { kind: "tool", details, timeoutMs }, pin: JSON.stringify(pin), refusal },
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
  const shown = JSON.stringify(shownOf(pin));
  if (digest(pin) === digest(pinOf(scope, parsed, json && JSON.parse(json)))) return { json: shown, parsed };
  if (pin.isInexact) return undefined;
  return {
    json: shown,
    parsed: scope.files.withData(replaceIn(pin.args, isMarkedDate, (date) => new Date(date[DATE]))),
  };
}
