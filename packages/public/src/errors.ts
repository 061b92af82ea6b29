import * as core from "@purser/core";

/** A class for `instanceof`. Only the runtime makes its instances, so its constructor is not public. */
type Thrown<Instance> = abstract new (...internal: never) => Instance;

/** A child ended badly. Its fields are those of a run's result: `error` is what stopped it. */
export interface AgentFailedError extends core.AgentFailedError {}
export const AgentFailedError: Thrown<AgentFailedError> = core.AgentFailedError;

/** A hold, carve or charge did not fit. `need` and `left` are in the dimension's own unit: dollars for `usd`. */
export interface BudgetExhaustedError extends core.BudgetExhaustedError {}
export const BudgetExhaustedError: Thrown<BudgetExhaustedError> = core.BudgetExhaustedError;
