import { randomUUID } from "node:crypto";
import {
  changeOf,
  decimalOf,
  type LanguageModel,
  numberProblemIn,
  quoteNumbers,
  type ToolCallPart,
} from "@purser/core";
import { rewriteResponse } from "@purser/core/rewrite-response";

/** A large number with no more digits than this, such as 1e18, is taken to be round on purpose. */
const ROUND_DIGITS = 12;

/** Carries a number through a provider's package as a string. No model can know it, and so none can write it. */
const MARK = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** A model of `@ai-sdk/google` or `@ai-sdk/anthropic`, whose events may hold arguments as JSON, and not as its text. */
interface ParsingModel extends LanguageModel {
  config: { fetch?: typeof fetch };
}

const parsesArguments = (model: LanguageModel): model is ParsingModel => "generateId" in model && "config" in model;

/** Such a package would round a number before it could be seen here. The user's own model is left as it is. */
export function keepingDigits(model: LanguageModel): LanguageModel {
  if (!parsesArguments(model)) return model;
  const marking: typeof fetch = async (url, init) => {
    const response = await (model.config.fetch ?? fetch)(url, init);
    // A proxy may stream under another type, and its reply must not be held back until its end.
    if (!response.headers.get("content-type")?.startsWith("text/event-stream")) return response;
    return rewriteResponse(response, (json) => quoteNumbers(json, { under: ["args", "input"], mark: MARK }));
  };
  return Object.create(model, { config: { value: { ...model.config, fetch: marking } } });
}

/** A server may itself hold arguments as doubles, and what it has rounded looks exact. */
function doubtOf(written: string): string | undefined {
  const isLong = Math.abs(Number(written)) > Number.MAX_SAFE_INTEGER && decimalOf(written).digits.length > ROUND_DIGITS;
  return changeOf(written) ?? (isLong ? "may have been rounded; put the exact number in quotes" : undefined);
}

export function readArguments(input: string): Pick<ToolCallPart, "args" | "problem"> {
  const json = input.replace(MARKED, "$1");
  try {
    const args: unknown = json.trim() === "" ? {} : JSON.parse(json);
    const problem = numberProblemIn(json, doubtOf);
    // The model reads this call again, and must not find other digits in it than it wrote.
    return problem ? { args: JSON.parse(quoteNumbers(json, { rule: doubtOf })), problem } : { args };
  } catch {
    return { args: json };
  }
}
