import { textOf } from "../envelope.js";
import type { Output } from "../suspects/steps.js";
import { type Call, meaningOf, type Result, resultText } from "./messages.js";

/** Pairs each result with the call that asked for it. */
export class OpenCalls {
  private readonly open = new Map<unknown, (Call & { by: number })[]>();

  /** Gives the calls as text. A call replaces earlier steps' with its id, as some providers use ids again. */
  add(calls: Call[], by: number): string | undefined {
    for (const { id } of calls) this.open.set(id, []);
    for (const call of calls.toReversed()) this.open.get(call.id)?.push({ ...call, by });
    return calls.map(({ name, args }) => `Called ${name}: ${textOf(args)}`).join("\n") || undefined;
  }

  /** `tool` and `args` stand in where the log does not have the call. */
  answer({ id, value, isError }: Result, tool: string, args?: unknown): Output {
    const call = this.open.get(id)?.pop();
    const given = call ? (call.args ?? "") : args;
    return {
      tool: call?.name ?? tool,
      text: resultText(value),
      by: call?.by,
      call: given === undefined ? undefined : meaningOf(given),
      isError,
    };
  }
}
