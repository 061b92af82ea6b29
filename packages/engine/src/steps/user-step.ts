import { type Cost, encodePayload, labelSchema, leftoverOf, parse, type StepInfo } from "@purser/core";
import type { Report } from "@purser/store/agent/turns";
import { isUnopenable } from "@purser/store/sealing/errors";
import { z } from "zod";
import { insideStep } from "../runtime/execution.js";
import type { Scope } from "../runtime/scope.js";
import { failed, type Question, type Reporter, stepErrorOf, succeeded } from "../runtime/step.js";
import { amountsOf, Meter } from "./meter.js";

type Extras = Pick<Question, "fingerprint" | "load" | "isInternal" | "isFree"> & { cost?: Cost };

export function stepQuestion(
  { fleet, execution }: Scope,
  name: string,
  fn: (info: StepInfo) => unknown,
  { cost, ...extras }: Extras = {},
): Question {
  parse(labelSchema, name, "invalid_option", "A step's name");
  const need = amountsOf(cost, `The cost of the step "${name}"`);
  const perform = async (signal: AbortSignal, reporter: Reporter): Promise<Report> => {
    const meter = new Meter(need, reporter);
    try {
      const result = await insideStep.run(execution, fn, { signal, reportCost: meter.reportCost });
      const outcome = succeeded(encodePayload(result, `The result of the step "${name}"`, fleet.limits));
      return { ...meter.finished, outcome, leftover: leftoverOf(fn, result) };
    } catch (error) {
      // The instance is parked, and a worker that has the key makes this step again.
      const lacksKey = isUnopenable(error) && error.code === "unknown_key";
      if (lacksKey) execution.halt(error);
      if (signal.aborted || lacksKey) return meter.interrupted({ isRunning: false });
      return { ...meter.finished, outcome: failed(stepErrorOf(error, "step_failed")) };
    }
  };
  const payee = extras.isInternal ? undefined : ({ kind: "step", name } as const);
  const work = { terms: () => ({ need, payee }), perform };
  return { label: `step ${name}`, request: { kind: "call" }, work, ...extras };
}

export async function runStep(...given: Parameters<typeof stepQuestion>): Promise<unknown> {
  return given[0].execution.ask(stepQuestion(...given));
}

const stepOptions = z.strictObject({ cost: z.unknown().optional() });

/** `ctx.step`. */
export async function userStep(
  scope: Scope,
  name: string,
  fn: (info: StepInfo) => unknown,
  options: { cost?: Cost } = {},
): Promise<unknown> {
  parse(stepOptions, options, "invalid_option", "An option of ctx.step");
  return runStep(scope, name, fn, { cost: options.cost });
}
