// A role's `reuse`. What its steps give decides the next step, so a deploy may turn it on or off under a live run.
import { type Amounts, DIMENSIONS, messageOf, type Reused } from "@purser/core";
import { MAX_VALUE_BYTES } from "@purser/store/memory/entries";
import { ARTIFACT_REFS } from "@purser/store/run/artifacts";
import { isDry, spaceStep, spared } from "../memory/steps.js";
import { announce, type Scope } from "../runtime/scope.js";
import { embedOne } from "../steps/embed.js";
import { Cache, type Lookup } from "./cache.js";
import { requestOf } from "./request.js";
import { review } from "./review.js";

const FIRST_STEP = "reuse look";

/** An earlier answer to give; or what to call with the fresh one, and its JSON. */
export type Consulted =
  { output: unknown; reused: Reused } | { keep(output: unknown, json: string | undefined): Promise<void> };

/** Whether this instance is to consult its role's cache. One with a conversation behind it has more to go on than its input, and one
 * whose caller checks its work could have an answer kept that is then refused. */
export function mayReuse({ agent, instance, execution, isFormat1 }: Scope): boolean {
  const recorded = execution.recordedNext();
  if (recorded !== undefined || !agent.reuse) return recorded === `step ${FIRST_STEP}`;
  const { conversation, keep, feedback, acceptance } = instance.order;
  return !(
    isFormat1 ||
    instance.uncached ||
    instance.thread ||
    instance.earlier.length > 0 ||
    conversation ||
    keep ||
    feedback ||
    acceptance.length > 0
  );
}

const less = (cost: Amounts, part: Amounts = {}): Amounts =>
  Object.fromEntries(DIMENSIONS.map((name) => [name, Math.max(0, (cost[name] ?? 0) - (part[name] ?? 0))]));

/** `instructions` is what the agent's function wrote for this task. A cache that fails costs a hit, and never the run. */
export async function consult(scope: Scope, instructions: string | undefined): Promise<Consulted> {
  const { role, reuse } = scope.agent;
  const request = requestOf(scope, instructions);
  const own = reuse && new Cache(scope, reuse, request);
  let cache = isDry(scope) ? undefined : own;
  const warn = (why: string): void =>
    announce(scope, {
      type: "warning",
      code: "not_reusable",
      message: `The cache of "${role}" was passed over, because ${why}.`,
    });
  function warned(error: unknown): undefined {
    spared(error);
    warn(messageOf(error).replace(/\.$/, ""));
  }

  // The same input needs no vector, unless it is then run: its new answer is kept with one.
  const first = await spaceStep(
    scope,
    FIRST_STEP,
    undefined,
    async (operation): Promise<{ found?: Lookup; embedder?: string; mark?: string }> => {
      const embedder = cache && request.text !== undefined ? reuse?.embedder : undefined;
      const repeat = await cache?.repeat();
      return {
        embedder,
        mark: cache?.mark,
        found: repeat || embedder === undefined ? ((await cache?.decide(operation, repeat)) ?? {}) : undefined,
      };
    },
  ).catch(warned);
  if (cache?.mark !== first?.mark) cache = undefined;
  let found = first?.found;
  const { embedder } = first ?? {};
  const embedded =
    embedder === undefined || (found && "hit" in found)
      ? undefined
      : await embedOne(scope, embedder, request.text ?? "", true).catch(warned);
  if (first && !found) {
    found = await spaceStep(scope, "reuse compare", undefined, async (operation) =>
      cache?.decide(operation, await cache.nearest(embedded?.kept)),
    ).catch(warned);
  }
  if (found && "hit" in found) {
    const { output, ...reused } = found.hit;
    return { output, reused };
  }

  const comparison = found?.comparison;
  return {
    async keep(output, json = "") {
      const lasting = await spaceStep(scope, "reuse keep", undefined, async (operation) => {
        // An artifact is kept only as long as its run, and only for its tenant.
        if (!cache || Buffer.byteLength(json) > MAX_VALUE_BYTES || json.search(ARTIFACT_REFS) >= 0) return undefined;
        const { cost, objection } = await review(scope);
        if (!objection) await cache.keep(operation, output, less(cost, embedded?.cost), embedded?.kept, comparison);
        return objection?.isLasting && objection.why;
      }).catch(warned);
      if (lasting) warn(lasting);
    },
  };
}
