import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type PurserProcess, startPurser } from "../support/purser-process.js";
import { type ScriptProxy, startScriptProxy } from "../support/script-proxy.js";
import { SERVING, TOKENS } from "./callers.js";
import { clockMs, POISONED } from "./calls.js";
import { startClusterProxy } from "./cluster-proxy.js";
import type { Servers } from "./replication.js";

export type Kind = "worker" | "supervisor" | "watchdog" | "api";

const FLEET = fileURLToPath(new URL("fleet.ts", import.meta.url));
const KINDS: Kind[] = ["worker", "worker", "worker", "supervisor", "watchdog", "api"];
const ARGS: Record<Kind, string[]> = {
  worker: [FLEET],
  supervisor: ["--fleet", "chaos"],
  watchdog: ["--fleet", "chaos"],
  api: ["--fleet", "chaos", "--port", "0", ...SERVING],
};
const MAX_STARTS = 2_000;
/** A worker has a script answered by each shard at least every 250 ms, and keeps its turns for at least 1 s without. */
const SILENCE_MS = 700;
/** A process rightly says this when a node is failing over, or it is cut off. */
export const SHARD_DOWN = /^Shard \d+ of the fleet "chaos" is down/;
/** And these, while the storage is cut off, or Redis is full or has no replica for a duty that is tried again. */
const RIGHTLY_SAID =
  /storage_unreachable|The storage .* cannot be used|"code":"(redis_full|not_replicated)".*and will be retried/;
/** And the API this, when it has told a caller to send a request again. */
const REFUSED = /"code":"(redis_full|redis_unreachable|not_replicated)".*"(A2A|MCP) request failed"/;

/** A time in which a process's calls may rightly go unrecorded. Without a `pid`, it is true of all. */
export interface Spell {
  pid?: number;
  from: number;
  to: number;
}

export interface Member extends PurserProcess {
  kind: Kind;
  proxy: ScriptProxy;
  /** While above 0, its scripts' replies are lost. */
  repliesToLose: number;
  isReady: boolean;
  /** A fault has it. */
  isTaken: boolean;
}

/** The fleet's processes, each behind a proxy of its own and started again when it exits. */
export class Crew {
  readonly members = new Set<Member>();
  /** When each was dead, frozen, starved or cut off, as the proxies saw it. */
  readonly silences: Spell[] = [];
  /** Errors that a process logged, and exits that no fault explains. */
  readonly complaints: string[] = [];
  /** How many workers a poison input has crashed. */
  poisoned = 0;
  private readonly keepers: Promise<void>[];
  private isStopping = false;

  constructor(
    private readonly redis: Servers,
    private readonly env: Record<string, string>,
    private readonly main: string | undefined,
  ) {
    // A frozen process would outlive this one.
    process.once("exit", this.killAll);
    this.keepers = KINDS.map((kind) => this.keep(kind));
  }

  get isWhole(): boolean {
    return [...this.members].filter(({ isReady }) => isReady).length === KINDS.length;
  }

  /** Absent while the API is being started again. */
  get apiUrl(): string | undefined {
    const api = [...this.members].find(({ kind, isReady }) => kind === "api" && isReady);
    return api?.logs.find(({ msg }) => msg === "listening").url as string | undefined;
  }

  private async keep(kind: Kind): Promise<void> {
    for (let starts = 0; starts < MAX_STARTS && !this.isStopping; starts++) {
      const { nodes, url } = this.redis;
      const proxy = await (nodes ? startClusterProxy(nodes) : startScriptProxy(url));
      if (!this.isStopping) await this.live(kind, proxy);
      proxy.close();
      await sleep(100);
    }
  }

  private async live(kind: Kind, proxy: ScriptProxy): Promise<void> {
    const started = startPurser(
      [kind, ...ARGS[kind]],
      { ...this.env, REDIS_URL: proxy.url, PURSER_LOG_LEVEL: "info", PURSER_API_TOKENS: JSON.stringify(TOKENS) },
      process.execPath,
      this.main,
    );
    const member: Member = { ...started, kind, proxy, repliesToLose: 0, isReady: false, isTaken: false };
    const { pid } = member;
    const [bornAt, heardBy] = [clockMs(), new Map<string, number>()];
    proxy.losesReply = ({ prefix, transitions }) => {
      const isIdle = transitions.every(({ name }) => name === "heartbeat" || name === "sweep");
      if (member.repliesToLose > 0 && !isIdle) return member.repliesToLose-- > 0;
      const heardAt = heardBy.get(prefix) ?? (heardBy.size > 0 ? clockMs() : bornAt);
      if (clockMs() - heardAt > SILENCE_MS) this.silences.push({ pid, from: heardAt, to: clockMs() });
      heardBy.set(prefix, clockMs());
      return false;
    };
    this.members.add(member);
    member.isReady = await member.ready.then(
      () => true,
      () => false,
    );
    const how = await member.exited;
    this.members.delete(member);
    this.silences.push({
      pid,
      from: heardBy.size > 0 ? Math.min(...heardBy.values()) : bornAt,
      to: Number.POSITIVE_INFINITY,
    });

    const errors = member.logs.filter(({ level, msg }) => Number(level) >= 50 && !SHARD_DOWN.test(String(msg)));
    const said = errors.map((line) => `${kind} ${pid} logged ${JSON.stringify(line)}`);
    this.complaints.push(...said.filter((line) => !RIGHTLY_SAID.test(line) && !REFUSED.test(line)));
    // One that cannot reach Redis as it starts is meant to exit.
    const foundNoRedis = !member.isReady && /Cannot use Redis|Redis is not answering/.test(member.lines.join());
    if (how === POISONED) this.poisoned++;
    else if (how !== "SIGKILL" && !foundNoRedis) {
      this.complaints.push(`${kind} ${pid} exited with ${how}: ${member.lines.slice(-20).join(" | ")}`);
    }
  }

  private readonly killAll = (): void => {
    for (const member of this.members) void member.kill();
  };

  async stop(): Promise<void> {
    this.isStopping = true;
    process.off("exit", this.killAll);
    this.killAll();
    await Promise.all(this.keepers);
  }
}
