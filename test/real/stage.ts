import { execFile } from "node:child_process";
import { type LedgerLine, readLedger } from "@purser/store/run/streams";
import { Store } from "@purser/store/store";
import type { RunResult } from "purser";
import { MAIN, type PurserProcess, startPurser } from "../support/purser-process.js";
import type { Meter } from "./meter.js";

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** What each job is played on. */
export class Stage {
  constructor(
    readonly redisUrl: string,
    readonly meter: Meter,
  ) {}

  /** No key or price of the user's is passed on. */
  private get env(): Record<string, string> {
    return { REDIS_URL: this.redisUrl, OPENAI_BASE_URL: this.meter.url, OPENAI_API_KEY: "", CONTRACT_REVIEW_PRICE: "" };
  }

  /** Starts a `purser` command, which ends with this process. */
  purser(args: string[]): PurserProcess {
    const started = startPurser(args, { ...this.env, PURSER_LOG_LEVEL: "info" });
    process.once("exit", () => void started.kill());
    return started;
  }

  /** What a command prints of its run, however that ends. */
  resultOf(args: string[]): Promise<RunResult> {
    const options = { env: { ...process.env, ...this.env }, maxBuffer: MAX_OUTPUT_BYTES };
    return new Promise((resolve, reject) => {
      const command = execFile(process.execPath, [MAIN, ...args, "--json"], options, (error, stdout) =>
        stdout ? resolve(JSON.parse(stdout)) : reject(error),
      );
      process.once("exit", () => command.kill());
    });
  }

  async ledger(fleet: string, runId: string): Promise<LedgerLine[]> {
    const store = await Store.open({ fleet, redisUrl: this.redisUrl });
    const lines: LedgerLine[] = [];
    for await (const line of readLedger(store, runId)) lines.push(line);
    await store.close();
    return lines;
  }
}
