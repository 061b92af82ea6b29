import {
  breakerPolicy,
  digest,
  encodePayload,
  isDenied,
  PurserError,
  parse,
  type Tool,
  type ToolCallInfo,
} from "@purser/core";
import type { StepError } from "@purser/store/steps";
import type { Report } from "@purser/store/turns";
import { traceTool } from "@purser/tracing";
import type { z } from "zod";
import { looseJsonSchema } from "./describe.js";
import { approveCall } from "./people.js";
import { askWithRetries, type Scope } from "./scope.js";
import {
  failed,
  type Question,
  shorten,
  stepErrorOf,
  succeeded,
  type Terms,
  type Work,
  type WorkReport,
} from "./step.js";

const ONE_CALL = { toolCalls: 1 };

/** Bad arguments and rate limits, as HTTP clients report them, say nothing of a service's health. */
function isCallersFault(error: unknown): boolean {
  const { status, statusCode = status } = (error ?? {}) as { status?: number; statusCode?: number };
  return [400, 404, 409, 413, 422, 429].includes(statusCode ?? 0);
}

const resultSchemas = new WeakMap<z.ZodType, string>();

function resultSchemaOf(output: z.ZodType): string {
  const text = resultSchemas.get(output) ?? JSON.stringify(looseJsonSchema(output, "output"));
  resultSchemas.set(output, text);
  return text;
}

/** The agent's own copy of a tool: a test may have replaced what it runs. */
export function listedTool({ agent }: Scope, tool: Tool): Tool {
  const listed = agent.tools.find(({ name }) => name === tool?.name);
  if (listed) return listed;
  throw new PurserError(
    "not_allowed",
    `Agent "${agent.role}" may not use the tool "${tool?.name}". Add it to that agent's tools.`,
  );
}

/** Redis gives the refusal, so that it is journalled, and a call from before the denial can still be replayed. */
function denialOf({ fleet }: Scope, { name }: Tool): string | undefined {
  if (!isDenied(fleet, name)) return undefined;
  return JSON.stringify({
    code: "not_allowed",
    message: `The tool "${name}" is in the fleet's deniedTools, so no role may call it.`,
  });
}

class ToolCall implements Work {
  private readonly timeoutMs: number;

  constructor(
    private readonly scope: Scope,
    private readonly tool: Tool,
    private readonly args: unknown,
    private readonly json: string | undefined,
    private readonly info: Omit<ToolCallInfo, "signal">,
  ) {
    this.timeoutMs = tool.timeoutMs ?? scope.fleet.limits.toolTimeoutMs;
  }

  terms(): Terms {
    const { tool, timeoutMs } = this;
    return {
      need: ONE_CALL,
      refusal: denialOf(this.scope, tool),
      event: this.event({ type: "tool_call" }, "args", this.json),
      breaker: breakerPolicy(tool.breaker),
      timeoutMs,
      quietMs: Math.ceil(timeoutMs / 2),
      resultSchema: tool.effect === "unsafe" && tool.output ? resultSchemaOf(tool.output) : undefined,
    };
  }

  /** An event's JSON, given the JSON of its last field. */
  private event(fields: object, name: string, value: string | undefined): string {
    const head = JSON.stringify({ ...fields, callId: this.info.callId, tool: this.tool.name });
    return value === undefined ? head : `${head.slice(0, -1)},"${name}":${value}}`;
  }

  perform(stop: AbortSignal): Promise<WorkReport> {
    const call = { tool: this.tool.name, callId: this.info.callId, args: this.json };
    return traceTool(this.scope.instance, call, () => this.runInTime(stop));
  }

  private async runInTime(stop: AbortSignal): Promise<WorkReport> {
    const { name, effect } = this.tool;
    const { timeoutMs } = this;
    const controller = new AbortController();
    stop.addEventListener("abort", () => controller.abort());
    const running = this.run(controller.signal);
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, timeoutMs, undefined);
    });
    // A tool that ignores a stop is still waited for: if it finishes, it must not be repeated.
    const report = await Promise.race([running, timeout]);
    clearTimeout(timer);
    if (report) return report;

    controller.abort();
    // "It timed out" would invite a second try, and the first may have gone through.
    if (effect === "unsafe") return { cost: ONE_CALL, health: stop.aborted ? undefined : "failed", late: running };
    if (stop.aborted) return { cost: ONE_CALL };
    const message = `The tool "${name}" took longer than ${timeoutMs} ms. Make it faster, or raise its timeoutMs.`;
    return this.failure({ code: "tool_timeout", message, retryable: true });
  }

  private async run(signal: AbortSignal): Promise<Report> {
    const { tool, scope } = this;
    let result: unknown;
    try {
      result = await tool.run(this.args, { ...this.info, signal });
    } catch (error) {
      if (signal.aborted) return { cost: ONE_CALL };
      const report = this.failure({ ...stepErrorOf(error, "tool_failed"), retryable: true });
      return isCallersFault(error) ? { ...report, health: undefined } : report;
    }
    try {
      const subject = `The result of the tool "${tool.name}"`;
      const value = encodePayload(parse(tool.output, result, "invalid_output", subject), subject, scope.fleet.limits);
      const event = this.event({ type: "tool_result", ok: true }, "result", value);
      return { cost: ONE_CALL, outcome: succeeded(value), event, health: "ok" };
    } catch (error) {
      const { message, ...rest } = stepErrorOf(error, "invalid_output");
      return this.failure({ ...rest, message: `The tool ran, but its result was refused. ${message}` });
    }
  }

  private failure(error: StepError): Report {
    const shown = JSON.stringify({ code: error.code, message: shorten(error.message) });
    const event = this.event({ type: "tool_result", ok: false }, "error", shown);
    return { cost: ONE_CALL, outcome: failed(error), event, health: "failed" };
  }
}

export async function callTool(scope: Scope, given: Tool, args: unknown): Promise<unknown> {
  const { fleet, instance, execution } = scope;
  const tool = listedTool(scope, given);
  const subject = `The input of the tool "${tool.name}"`;
  const json = encodePayload(args, subject, fleet.limits);
  // From the JSON, so that the handler cannot change the arguments between the ask and the try.
  const parsed = parse(tool.input, json && JSON.parse(json), "invalid_input", subject);
  const { runId, id, context, tenant } = instance;
  // The arguments as given: what a schema makes of them need not be JSON, or the same twice.
  const idempotencyKey = digest([runId, id, tool.name, args]);
  const callId = digest([runId, id, execution.nextStep]);
  const { artifacts } = scope;
  const work = new ToolCall(scope, tool, parsed, json, { idempotencyKey, callId, context, runId, tenant, artifacts });
  const question: Question = {
    label: `call ${tool.name}`,
    fingerprint: digest([args]),
    request: { kind: "call", capability: { kind: "tool", name: tool.name }, unsafe: tool.effect === "unsafe" },
    work,
    tool,
  };

  const asks = typeof tool.approval === "function" ? tool.approval(parsed, { context, tenant }) : tool.approval;
  // Anything but a plain no asks, so a rule that returns a promise, or forgets to return, cannot wave a call through.
  if (tool.approval && asks !== false) await approveCall(scope, tool, json, asks, denialOf(scope, tool));
  return askWithRetries(scope, tool.retry?.attempts ?? 1, question);
}
