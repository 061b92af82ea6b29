/** One clock for all the processes of a machine. */
export const clockMs = (): number => Number(process.hrtime.bigint()) / 1e6;

/**
 * What every call of the load says of itself. An agent makes its calls in a chain, each citing the receipt that the
 * last one was given. So the mocks can tell from their own records which answers the runtime has recorded.
 */
export interface Link {
  /** `<run's number>/<name>` */
  chain: string;
  step: number;
  /** 0 at the start of a chain. */
  after: number;
}

/** What a scheduled run answers, and the chain of its call. */
export const tickOf = ({ name, at }: { name: string; at: number }): string => `tick ${name} ${at}`;

/** Added by the worker as it makes the call. */
export interface Stamp {
  pid: number;
  at: number;
}

/** What a model call holds, and the most that the provider bills for one. */
export const CALL_TOKENS = 10;
/** A run's budget, unless its job has another. */
export const AMPLE = { tokens: 50 * CALL_TOKENS, toolCalls: 100 };
/** What the spenders' first child is carved. */
export const CARVED_TOKENS = 30;
export const LEASE_MS = 2_000;
/** A worker that meets a poison input exits with this code. */
export const POISONED = 86;

/** The limits that a round on a cluster adds. The rate limit and the price are the model `dear`'s. */
export const TENANT_RUNS = 3;
export const RATE_LIMIT = { requestsPerSecond: 5, concurrency: 3 };
export const USD_PER_TOKEN = 0.001;
