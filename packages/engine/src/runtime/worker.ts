import { setTimeout as sleep } from "node:timers/promises";
import { type Fleet, findAgent } from "@purser/core";
import type { Logger } from "@purser/core/log";
import { consume } from "@purser/store/fleet/consumer";
import { Intake } from "@purser/store/fleet/intake";
import { Presence } from "@purser/store/fleet/presence";
import { register } from "@purser/store/fleet/registry";
import { countDue, startUpkeep } from "@purser/store/fleet/upkeep";
import { Store } from "@purser/store/store";
import { isTracing } from "@purser/tracing";
import { describeRoles } from "./describe.js";
import { Runner, type TurnTimes } from "./runner.js";

/** How long a stopping worker waits for Redis, or for an aborted call to report, before it leaves that to the lease. */
const LAST_WORDS_MS = 2_000;

export interface WorkerOptions {
  fleet: Fleet;
  redisUrl: string;
  /** Default: all of the fleet's. */
  roles?: readonly string[];
  log: Logger;
  /** False makes every turn a replay. */
  cache?: boolean;
  onTurn?: (turn: TurnTimes) => void;
}

export interface Worker {
  readonly store: Store;
  /** Why it is not taking turns as it should. Empty if it is. */
  problems(): string[];
  /** Takes no more turns, and lets calls in flight finish until `giveUp` aborts. Other workers get what is left. */
  stop(giveUp: AbortSignal): Promise<void>;
  /** Resolves when nothing is due, and each of its turns is waiting for a call. For tests, with no other worker. */
  quiet(): Promise<void>;
}

function whenAborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener("abort", resolve)));
}

async function briefly(work: Promise<unknown>): Promise<void> {
  await Promise.race([work.catch(() => {}), sleep(LAST_WORDS_MS, undefined, { ref: false })]);
}

export async function startWorker({
  fleet,
  redisUrl,
  roles,
  log,
  cache = true,
  onTurn,
}: WorkerOptions): Promise<Worker> {
  const agents = roles?.length ? [...new Set(roles)].map((role) => findAgent(fleet, role, "The worker")) : fleet.agents;
  const described = describeRoles(fleet);
  const store = await Store.open({
    fleet: fleet.name,
    redisUrl,
    patient: true,
    onTrouble: (message) => log.error(message),
  });
  const announce = (): Promise<void> => register(store, fleet, described);
  await announce();

  const runner = new Runner(store, fleet, log, cache, onTurn);
  const presence = new Presence(store, {
    leaseMs: fleet.leaseMs,
    log,
    onSignal: (ref, length) => runner.poke(ref, length),
    // Not left to the turn, whose next exchange a full Redis would refuse.
    onEnded: (ref) => runner.calls.abort(ref),
    onDue: (role) => void opened.then((intake) => intake.wake(role)),
    tripwires: () => runner.calls.tripwires(),
    onUnregistered: announce,
  });
  // A new connection may be to a replica that was behind, whose journals are not those that the handlers have read.
  store.redis.on("ready", () => runner.forget());
  const stopUpkeep = startUpkeep(store, log);
  const names = agents.map(({ role }) => role);
  const identity = {
    worker: presence.id,
    leaseMs: fleet.leaseMs,
    version: JSON.stringify(fleet.version),
    traced: isTracing() || undefined,
  };
  const consumers = names.map((role) => consume(store, role, async () => (await opened).answer(role)));
  // No turn is taken sooner, or an input that crashes this worker would pass for a worker that cannot start.
  const opened: Promise<Intake> = Promise.all(consumers.map(({ ready }) => ready)).then(
    () =>
      new Intake(store, {
        identity,
        roles: agents,
        log,
        run: (turn) => runner.takeTurn(turn),
        onEmptying: (on) => runner.setEmptying(on),
      }),
  );
  const intake = await opened;

  return {
    store,
    problems: () => [presence, ...consumers].flatMap((part) => part.problem() ?? []),

    async quiet() {
      // Twice in a row, since a turn can make another instance due between the two looks.
      for (let looks = 0; looks < 2; await sleep(1)) {
        const due = await countDue(store, names);
        const isServed = agents.every(
          ({ role, concurrency }, index) => !due[index] || intake.heldOf(role) >= concurrency,
        );
        looks = isServed && runner.isWaiting ? looks + 1 : 0;
      }
    },

    async stop(giveUp) {
      runner.drain();
      const drained = Promise.all([intake.stop(), ...consumers.map((consumer) => consumer.close())]).then(() =>
        runner.calls.settled(),
      );
      await Promise.race([drained, whenAborted(giveUp)]);
      runner.calls.abort();
      await briefly(runner.calls.settled());
      runner.abandonTurns();
      await briefly(drained);
      // An exchange that was under way may have let a call begin since, and another worker is about to repeat it.
      runner.calls.abort();
      stopUpkeep();
      await briefly(presence.retire(names));
      await briefly(store.close());
    },
  };
}
