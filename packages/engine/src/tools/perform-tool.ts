import { digest, encodePayload, type Tool } from "@purser/core";
import type { StepError } from "@purser/store/agent/steps";
import { announce, type Scope } from "../runtime/scope.js";
import { shorten, stepErrorOf, succeeded } from "../runtime/step.js";

/** A result that an event cannot carry is still the caller's. */
function forEvent({ fleet, files }: Scope, result: unknown): unknown {
  try {
    return JSON.parse(encodePayload(files.byRef(result), "The result", fleet.limits) ?? "null");
  } catch {
    return undefined;
  }
}

/**
 * Calls a `contextTool`. Its first step does no work: through it the deny list, the kill switch and the budget of tool calls
 * apply. That step reports no health, which would count as progress and hide a loop of messages.
 */
export async function performTool(
  scope: Scope,
  { tool, json, parsed }: { tool: Tool; json: string | undefined; parsed: unknown },
  refusal: StepError | undefined,
): Promise<unknown> {
  const { execution, instance } = scope;
  const step = execution.nextStep;
  const call = { callId: digest([scope.firstRunId, instance.id, step]), tool: tool.name };
  await execution.ask({
    label: `begin ${tool.name}`,
    request: { kind: "call", capability: { kind: "tool", name: tool.name } },
    work: {
      terms: () => ({ need: { toolCalls: 1 }, refusal: JSON.stringify(refusal), goesOn: true }),
      perform: async () => ({ cost: { toolCalls: 1 }, outcome: succeeded(undefined) }),
    },
    isFree: true,
  });
  announce(scope, { type: "tool_call", ...call, args: json && JSON.parse(json) }, { step });
  try {
    const result = await tool.perform?.(scope.ctx as never, parsed as never);
    announce(
      scope,
      { type: "tool_result", ok: true, ...call, result: forEvent(scope, result) },
      { step, state: "done" },
    );
    return result;
  } catch (error) {
    const { code, message } = stepErrorOf(error, "tool_failed");
    announce(
      scope,
      { type: "tool_result", ok: false, ...call, error: { code, message: shorten(message) } },
      { step, state: "failed" },
    );
    throw error;
  }
}
