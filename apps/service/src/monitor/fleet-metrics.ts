import type { StopReason, Tick, Verdict, WebhookStatus } from "@purser/core";
import { listBreakers, listSwitches, type SwitchScope, switchName } from "@purser/store/fleet/controls";
import { readRegistry } from "@purser/store/fleet/registry";
import { type Counts, readCounts, readDepths, readDurability, readTotals } from "@purser/store/fleet/stats";
import { listWebhooks } from "@purser/store/fleet/webhooks";
import { readShardStates, type ShardStatus, survey } from "@purser/store/shards/overview";
import type { Store } from "@purser/store/store";
import { Counter, Gauge, Registry } from "prom-client";

type Sample = [labels: Record<string, string>, value: number];

interface Family {
  /** A counter's ends in `_total`. */
  name: string;
  help: string;
  samples: Sample[];
}

/** Half of what a scrape waits for, so that a shard that has just gone does not take the others' figures with it. */
const SHARD_MS = 1_000;

const STOP_REASONS: StopReason[] = [
  "done",
  "failed",
  "budget_exhausted",
  "deadline",
  "deadlock",
  "message_loop",
  "no_progress",
  "limit_reached",
  "rejected",
  "cancelled",
  "killed",
];
const RUNGS: Verdict["rung"][] = ["agreement", "rules", "evidence", "standing", "judge", "human"];
const OUTCOMES: Verdict["outcome"][] = ["decided", "reask", "needs_human"];
const TICKS: Tick["outcome"][] = ["started", "overlapped", "paused", "refused", "missed"];
const UNITS = [
  { dimension: "tokens", unit: "tokens", storedPerUnit: 1 },
  { dimension: "usd", unit: "dollars", storedPerUnit: 1e9 },
  { dimension: "toolCalls", unit: "tool_calls", storedPerUnit: 1 },
];
const USAGES = [
  { type: "input", name: "input", help: "Input tokens that providers reported, cached ones included." },
  { type: "output", name: "output", help: "Output tokens that providers reported." },
  { type: "cacheRead", name: "cache_read", help: "Input tokens that providers read from their prompt caches." },
  { type: "cacheWrite", name: "cache_write", help: "Input tokens that providers wrote to their prompt caches." },
];

const REUSES = [
  { count: "requests", name: "requests", help: "Tasks that were looked up in a role's cache of answers." },
  { count: "hits", name: "hits", help: "Tasks that got an earlier run's answer." },
  { count: "repeats", name: "repeats", help: "Hits whose input was the same as the earlier run's." },
  { count: "checks", name: "checks", help: "Would-be hits that were run in full, to compare the answers." },
  { count: "failedChecks", name: "failed_checks", help: "Checks in which the answers differed." },
  { count: "wrongHits", name: "wrong_hits", storedPerUnit: 1e6, help: "Wrong hits, as the checks estimate them." },
  { count: "savedTokens", name: "saved_tokens", help: "In tokens: what the reused answers had cost." },
  {
    count: "savedUsd",
    name: "saved_dollars",
    storedPerUnit: 1e9,
    help: "In dollars: what the reused answers had cost.",
  },
];

/** Only for roles whose cache has had a request, as most roles have none. */
function reuseCounters(rows: Counts["reuse"]): Family[] {
  const zeros = [...new Set(rows.map(({ role }) => role))].map((role): Sample => [{ role }, 0]);
  return REUSES.map(({ count, name, help, storedPerUnit = 1 }) => ({
    name: `purser_reuse_${name}_total`,
    help,
    samples: zeros.concat(
      rows.filter((row) => row.count === count).map(({ role, value }) => [{ role }, value / storedPerUnit]),
    ),
  }));
}

/** Each counter starts at zero, since `increase` cannot see the event that creates a series. */
function counters(counts: Counts, roles: string[]): Family[] {
  const zeros = roles.map((role): Sample => [{ role }, 0]);
  const spend = (verb: "spent" | "refunded", meaning: string): Family[] =>
    UNITS.map(({ dimension, unit, storedPerUnit }) => ({
      name: `purser_${verb}_${unit}_total`,
      help: `In ${unit.replace("_", " ")}: ${meaning}.`,
      samples: zeros.concat(
        counts[verb]
          .filter((row) => row.dimension === dimension)
          .map(({ role, value }) => [{ role }, value / storedPerUnit]),
      ),
    }));
  const endings = (what: "runs" | "agents", help: string): Family => ({
    name: `purser_${what}_ended_total`,
    help,
    samples: [
      ...roles.flatMap((role) => STOP_REASONS.map((stopReason) => ({ role, stopReason, value: 0 }))),
      ...counts[what],
    ].map(({ role, stopReason, value }) => [{ role, stop_reason: stopReason }, value]),
  });
  return [
    ...spend("spent", "what was booked, estimates included"),
    ...spend("refunded", "what was given back when true usage came in under an estimate"),
    ...USAGES.map(({ type, name, help }) => ({
      name: `purser_${name}_tokens_total`,
      help,
      samples: zeros.concat(
        counts.usage.filter((row) => row.type === type).map(({ role, value }) => [{ role }, value]),
      ),
    })),
    ...reuseCounters(counts.reuse),
    endings("runs", "Runs that have ended, by the role that they began at."),
    endings("agents", "Agent instances that have ended."),
    {
      name: "purser_schedule_ticks_total",
      help: "Schedules' ticks, by what came of them.",
      samples: [...roles.flatMap((role) => TICKS.map((outcome) => ({ role, outcome, value: 0 }))), ...counts.ticks].map(
        ({ value, ...labels }) => [labels, value],
      ),
    },
    {
      name: "purser_verdicts_total",
      help: "The arbiter's verdicts, by the rung that they reached.",
      samples: [
        ...RUNGS.flatMap((rung) => OUTCOMES.map((outcome) => ({ rung, outcome, value: 0 }))),
        ...counts.verdicts,
      ].map(({ value, ...labels }) => [labels, value]),
    },
  ];
}

async function gauges(store: Store, roles: string[], scopes: SwitchScope[]): Promise<Family[]> {
  const [depths, breakers, switches, totals, durability] = await Promise.all([
    readDepths(store, roles),
    listBreakers(store),
    listSwitches(store, scopes),
    readTotals(store),
    store.each(readDurability),
  ]);
  return [
    {
      name: "purser_queue_depth",
      help: "Turns that are due or running.",
      samples: depths.map(({ role, due, running }) => [{ role }, due + running]),
    },
    {
      name: "purser_turns_due",
      help: "Turns that wait only for a worker.",
      samples: depths.map(({ role, due }) => [{ role }, due]),
    },
    {
      name: "purser_turns_running",
      help: "Turns that a worker holds.",
      samples: depths.map(({ role, running }) => [{ role }, running]),
    },
    {
      name: "purser_breaker_state",
      help: "How many breakers, one for each tenant and one that they share, are in this state after a failed call.",
      samples: breakers.flatMap(({ role, kind, name, state: actual }) =>
        ["closed", "open", "half_open"].map((state): Sample => [{ role, kind, name, state }, Number(state === actual)]),
      ),
    },
    {
      name: "purser_kill_switch",
      help: "1 if this kill switch is on.",
      samples: scopes.map((scope) => {
        const [kind, name] = Object.entries(scope)[0] ?? ["fleet", store.fleet];
        return [{ kind, name }, Number(switches.includes(switchName(scope)))];
      }),
    },
    {
      name: "purser_redis_undurable",
      help: "1 while new calls are paused because Redis could lose their records, as when a replica is down.",
      samples: [[{}, Number(durability.some(({ problem }) => problem !== undefined))]],
    },
    { name: "purser_runs_live", help: "Runs that have not ended.", samples: [[{}, totals.live]] },
    { name: "purser_approvals_open", help: "Questions that wait for a person.", samples: [[{}, totals.approvals]] },
    {
      name: "purser_agents_parked",
      help: "Agent instances that wait for code that can resume them.",
      samples: [[{}, totals.parked]],
    },
  ];
}

function webhookGauge(webhooks: WebhookStatus[]): Family {
  return {
    name: "purser_webhook_deliveries",
    help: "Deliveries of webhooks that no receiver has accepted.",
    samples: (["waiting", "retrying", "failed", "dropped"] as const).map((state) => [
      { state },
      webhooks.reduce((sum, webhook) => sum + webhook[state], 0),
    ]),
  };
}

async function storageGauge(store: Store): Promise<Family> {
  const states = (await store.each((shard) => shard.call("readStorage", {}))).filter(({ id }) => id);
  return {
    name: "purser_storage_backlog",
    help: "Moves to object storage, and deletions there, that are due.",
    samples: (["moves", "deletions"] as const).map((work) => [
      { work },
      states.reduce((sum, { due }) => sum + due[work], 0),
    ]),
  };
}

function shardGauges(shards: ShardStatus[], missed: Map<number, string>): Family[] {
  return [
    { name: "purser_shards", help: "How many shards the fleet has.", samples: [[{}, shards.length]] },
    {
      name: "purser_shard_up",
      help: "1 if this scrape read the shard.",
      samples: shards.map(({ shard }) => [{ shard: String(shard) }, Number(!missed.has(shard))]),
    },
    {
      name: "purser_shard_runs_live",
      help: "Runs on this shard that have not ended.",
      samples: shards.flatMap(({ shard, live }): Sample[] =>
        live === undefined ? [] : [[{ shard: String(shard) }, live]],
      ),
    },
  ];
}

/** The figures that Redis keeps, in Prometheus's format. Every process of a fleet gives the same. */
export async function readFleetMetrics(fleet: Store): Promise<string> {
  const { store, missed } = survey(fleet, SHARD_MS);
  const [registered, counts, shards, webhooks, storage] = await Promise.all([
    readRegistry(store),
    readCounts(store),
    readShardStates(store),
    listWebhooks(store),
    storageGauge(store),
  ]);
  const { roles: described = {}, tools = [], models = [] } = registered?.registry ?? {};
  // A role that a deploy has dropped may still have turns due.
  const roles = [...new Set([...Object.keys(described), ...counts.agents.map(({ role }) => role)])];
  const scopes = [
    {},
    ...roles.map((role) => ({ role })),
    ...tools.map((tool) => ({ tool })),
    ...models.map((model) => ({ model })),
  ];

  const families = [
    ...(await gauges(store, roles, scopes)),
    webhookGauge(webhooks),
    storage,
    ...shardGauges(shards, missed),
  ];
  // A sum that lacks a shard would look like a reset, and its return like a burst of spending.
  if (missed.size === 0) families.push(...counters(counts, roles));

  const registry = new Registry();
  registry.setDefaultLabels({ fleet: store.fleet });
  for (const { name, help, samples } of families) {
    if (!samples[0]) continue;
    const settings = { name, help, labelNames: Object.keys(samples[0][0]), registers: [registry] };
    const metric = name.endsWith("_total") ? new Counter(settings) : new Gauge(settings);
    for (const [labels, value] of samples) metric.inc(labels, value);
  }
  return `\n${await registry.metrics()}`;
}
