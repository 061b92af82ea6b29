import {
  type Amounts,
  breakerPolicy,
  conform,
  encodePayload,
  hasAgentEnded,
  invalid,
  leftoverOf,
  messageOf,
  PurserError,
  type Tool,
  type ToolCallInfo,
} from "@purser/core";
import { shortened } from "@purser/core/text";
import type { StepError } from "@purser/store/agent/steps";
import type { Grant, Report } from "@purser/store/agent/turns";
import { traceTool } from "@purser/tracing";
import type { z } from "zod";
import { looseJsonSchema } from "../runtime/describe.js";
import type { Scope } from "../runtime/scope.js";
import {
  failed,
  type Reporter,
  refused,
  shorten,
  stepErrorOf,
  succeeded,
  type Terms,
  type Work,
  type WorkReport,
} from "../runtime/step.js";
import { amountsOf, Meter } from "../steps/meter.js";
import { mayRepeat } from "./operations.js";
import { failedInTransit, isCallersFault } from "./transit.js";

const ONE_CALL = { toolCalls: 1 };
const MAX_DOUBT_LENGTH = 300;
const MAX_PROGRESS_LENGTH = 16_000;

const resultSchemas = new WeakMap<z.ZodType, string>();

function resultSchemaOf(output: z.ZodType): string {
  const text = resultSchemas.get(output) ?? JSON.stringify(looseJsonSchema(output, "output"));
  resultSchemas.set(output, text);
  return text;
}

/** With no outcome the step stays open, and Redis asks a person. "It failed" would invite a second try. */
function inDoubt(why: string): Report {
  const shown = shortened(why, MAX_DOUBT_LENGTH);
  return { doubt: JSON.stringify(shown.toWellFormed()), health: "failed" };
}

interface Call {
  /** The arguments that it runs with, and their JSON for its events. */
  parsed: unknown;
  json: string | undefined;
  refusal?: StepError;
  /** A model has made the same call before. */
  isRepeat?: true;
}

/** One try of a tool. */
export class ToolCall implements Work {
  private readonly timeoutMs: number;
  private need: Amounts = ONE_CALL;
  private isUnsafe: boolean;
  private readonly ownKey: string;

  constructor(
    private readonly scope: Scope,
    private readonly tool: Tool,
    private readonly call: Call,
    private info: Omit<ToolCallInfo, "signal" | "reportCost" | "progress">,
  ) {
    this.timeoutMs = tool.timeoutMs ?? scope.fleet.limits.toolTimeoutMs;
    this.ownKey = info.idempotencyKey;
    this.isUnsafe = tool.effect === "unsafe";
  }

  terms(): Terms {
    const { tool, timeoutMs } = this;
    try {
      const cost = typeof tool.cost === "function" ? tool.cost(this.call.parsed) : tool.cost;
      // A function that forgets to return must not make the call free.
      this.need = {
        ...ONE_CALL,
        ...amountsOf(tool.cost && (cost ?? (null as never)), `The cost of the tool "${tool.name}"`),
      };
    } catch (error) {
      return refused(stepErrorOf(error, "invalid_budget"));
    }
    return {
      need: this.need,
      refusal: JSON.stringify(this.call.refusal),
      unsafe: tool.effect === "unsafe" || undefined,
      key: this.scope.instance.isChild && !mayRepeat(tool) ? this.ownKey : undefined,
      event: this.event({ type: "tool_call" }, "args", this.call.json),
      breaker: breakerPolicy(tool.breaker),
      timeoutMs,
      quietMs: Math.ceil(timeoutMs / 2),
      resultSchema: tool.effect !== "read" && tool.output ? resultSchemaOf(tool.output) : undefined,
    };
  }

  /** An event's JSON, given the JSON of its last field. */
  private event(fields: object, name: string, value: string | undefined): string {
    const head = JSON.stringify({ ...fields, callId: this.info.callId, tool: this.tool.name });
    return value === undefined ? head : `${head.slice(0, -1)},"${name}":${value}}`;
  }

  perform(stop: AbortSignal, reporter: Reporter, grant?: Grant): Promise<WorkReport> {
    this.isUnsafe ||= grant?.isUnsafe ?? false;
    this.info = { ...this.info, idempotencyKey: grant?.key ?? this.ownKey };
    const call = { tool: this.tool.name, callId: this.info.callId, args: this.call.json };
    return traceTool(this.scope.instance, call, () => this.runInTime(stop, reporter));
  }

  private async runInTime(stop: AbortSignal, reporter: Reporter): Promise<WorkReport> {
    const { name } = this.tool;
    const { timeoutMs } = this;
    const controller = new AbortController();
    stop.addEventListener("abort", () => controller.abort(hasAgentEnded(stop) ? stop.reason : undefined));
    const meter = new Meter(this.need, reporter);
    const running = this.run(controller.signal, meter, reporter);
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, timeoutMs, undefined);
    });
    // A tool that ignores a stop is still waited for: if it finishes, it must not be repeated.
    const report = await Promise.race([running, timeout]);
    clearTimeout(timer);
    if (report) return report;

    controller.abort();
    const booking = { ...meter.interrupted({ isRunning: true }), isRunning: true } as const;
    // "It timed out" would invite a second try, and the first may have gone through.
    if (this.isUnsafe && stop.aborted) return { ...booking, late: running };
    if (this.isUnsafe) return { ...booking, ...inDoubt(`It took longer than ${timeoutMs} ms.`), late: running };
    const late = running.then(({ cost, estimated }) => ({ cost, estimated }));
    if (stop.aborted) return { ...booking, late };
    const message = `The tool "${name}" took longer than ${timeoutMs} ms. Make it faster, or raise its timeoutMs.`;
    return { ...booking, ...this.failure({ code: "tool_timeout", message, retryable: true }), late };
  }

  private async run(signal: AbortSignal, meter: Meter, reporter: Reporter): Promise<Report> {
    const { tool, scope, info } = this;
    const progress = (value: unknown): void => {
      const subject = `The progress of the tool "${tool.name}"`;
      if ((encodePayload(value, subject, scope.fleet.limits)?.length ?? 0) > MAX_PROGRESS_LENGTH)
        throw new PurserError(
          "payload_too_large",
          `${subject} is over ${MAX_PROGRESS_LENGTH} characters. Report less.`,
        );
      reporter.emit({ type: "tool_progress", callId: info.callId, tool: tool.name, progress: value });
    };
    let result: unknown;
    try {
      result = await tool.run(this.call.parsed, { ...info, signal, progress, reportCost: meter.reportCost });
    } catch (error) {
      if (signal.aborted) return meter.interrupted({ isRunning: false });
      if (this.isUnsafe && failedInTransit(error))
        return { ...meter.finished, ...inDoubt(`It failed in transit: ${messageOf(error)}`) };
      // A call that is safe to make again has no unknown outcome.
      const { code, ...cause } = stepErrorOf(error, "tool_failed");
      const failure = this.failure({
        ...cause,
        code: code === "unknown_outcome" ? "tool_failed" : code,
        retryable: true,
      });
      const report = { ...meter.finished, ...failure };
      return isCallersFault(error) ? { ...report, health: undefined } : report;
    }
    try {
      const { value, shown } = await this.encode(result);
      const event = this.event({ type: "tool_result", ok: true }, "result", value);
      const leftover = leftoverOf(tool.run, result);
      return { ...meter.finished, outcome: succeeded(value, this.call.isRepeat, shown), event, leftover, health: "ok" };
    } catch (error) {
      const { message, ...rest } = stepErrorOf(error, "invalid_output");
      const problem = `The tool ran, but its result was refused. ${message}`;
      return { ...meter.finished, ...(this.isUnsafe ? inDoubt(problem) : this.failure({ ...rest, message: problem })) };
    }
  }

  private async encode(result: unknown): Promise<{ value?: string; shown?: string }> {
    const { tool, scope, info } = this;
    const subject = `The result of the tool "${tool.name}"`;
    const checked = await conform(tool.output ? [tool.output] : [], result);
    if (checked.problem !== undefined) throw invalid("invalid_output", subject, checked.problem);
    const toJson = async (value: unknown): Promise<string | undefined> =>
      encodePayload(await scope.files.store(value), subject, scope.fleet.limits);
    const value = await toJson(checked.value);
    if (!tool.forModel || !info.asked) return { value };
    return { value, shown: await toJson((await tool.forModel(checked.value, this.call.parsed, info.asked)) ?? null) };
  }

  private failure(error: StepError): Report {
    const shown = JSON.stringify({ code: error.code, message: shorten(error.message) });
    const event = this.event({ type: "tool_result", ok: false }, "error", shown);
    return { outcome: failed(error), event, health: "failed" };
  }
}
