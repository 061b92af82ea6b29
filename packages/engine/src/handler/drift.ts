import { type DriftTerms, DriftWatch, excerptOf, type LoopModel, stateOf } from "@purser/agents";
import { type Context, isEmbedder, PurserError } from "@purser/core";
import { loopModel } from "../model/loop-model.js";
import { announce, type Scope } from "../runtime/scope.js";
import { hashOf } from "../runtime/step.js";
import { runStep } from "../steps/user-step.js";

/** Each check is recorded as a patch of its own. A round with none leaves no trace, as in a fleet with no `drift`. */
function isDue({ fleet: { drift }, execution }: Scope, rounds: number): boolean {
  const { matching, player, nextStep } = execution;
  const name = hashOf(`purser:drift ${rounds}`);
  const isWanted = drift?.everyRounds !== undefined && rounds % drift.everyRounds === 0;
  const isNew = (): boolean => player?.hadPatch(name) || (isWanted && (player?.isPatched(name) ?? true));
  return matching.patched(name, () => nextStep > matching.past.steps && isNew());
}

const turnedOff = (): PurserError => new PurserError("unknown_model", "The fleet no longer has that judge.");

async function termsOf({ fleet, agent, run }: Scope): Promise<DriftTerms> {
  if (!fleet.drift) throw turnedOff();
  const { role, input } = await run.firstOrder();
  const first = fleet.agents.find((other) => other.role === role);
  const instructions = typeof agent.instructions === "string" ? agent.instructions : agent.description;
  return {
    judge: fleet.drift.judge,
    goal: excerptOf(input ?? first?.description),
    instructions: excerptOf(instructions),
  };
}

/** If a deploy has removed the judge, its recorded calls are asked of another model, and any that is still open is refused. */
function judgeOf(scope: Scope, name: string): Pick<LoopModel, "call"> {
  const names = Object.entries(scope.fleet.models).flatMap(([one, entry]) => (isEmbedder(entry) ? [] : one));
  if (names.includes(name)) return loopModel(scope, name, {});
  const other = loopModel(scope, names[0] as string, {});
  return { call: (request, hints) => other.call(request, { ...hints, refusal: turnedOff() }) };
}

export function driftWatch(ctx: Context, scope: Scope): DriftWatch {
  const make = (): DriftWatch =>
    new DriftWatch({
      isDue: (rounds) => isDue(scope, rounds),
      terms: () => runStep(scope, "drift", () => termsOf(scope), { isFree: true }) as Promise<DriftTerms>,
      model: (name) => judgeOf(scope, name),
      warn: (code, message) => announce(scope, { type: "warning", code, message }),
    });
  return stateOf(ctx, "drift", make);
}
