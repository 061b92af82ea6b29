import type { RecordedStep } from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import { failed, type Question } from "../runtime/step.js";
import {
  heardClient,
  isCostly,
  isFromOutside,
  named,
  patientGlance,
  Reel,
  unlearned,
  wasCutShort,
  wasRefused,
} from "./reel.js";
import { keyOf } from "./tape.js";

/** In a replay of a run, nothing is really called except where the replay is live. */
export class Player extends Reel {
  adapt(question: Question, hash: string, number: number, settled: Promise<Outcome>): Question {
    const { label, request } = question;
    const twin = this.byRequest.take(keyOf(label, hash));
    const isLive = this.isLive(twin);
    this.follow(label, isLive ? undefined : twin, settled);
    if (request.kind === "spawn" || request.kind === "handoff") {
      if (!isLive && twin && wasRefused(twin)) return this.recorded(question, twin);
      return named(question, (twin ?? this.byLabel.take(label))?.started ?? this.freshId(request.order.role, number));
    }
    if (twin && heardClient(question, twin)) return this.recorded(question, twin, !isLive);
    // A live role could end such a wait now.
    if (!isLive && twin && wasCutShort(question, twin) && !this.tape.playback.live?.length)
      return this.recorded(question, twin);
    if (!isFromOutside(question)) return patientGlance(question, twin) ?? unlearned(question);

    const known = twin ?? this.tape.anyOf(this.instance.role, keyOf(label, hash));
    if (this.guardsRealEffect(question) || (isLive && this.mayRun(question, known))) return question;
    if (known?.outcome) return this.recorded(question, known, known === twin && !isLive);
    return isCostly(question) || request.kind === "waitFor" ? this.missing(question, Boolean(twin)) : question;
  }

  /** An old yes may stand for a recorded effect, and never for a real one, which may come later or in another role. */
  private guardsRealEffect({ request, tool }: Question): boolean {
    const { allow = [] } = this.tape.playback;
    if (request.kind !== "approval") return false;
    return tool ? allow.includes(tool.name) && this.isLive(undefined) : allow.length > 0;
  }

  private isLive(twin: RecordedStep | undefined): boolean {
    const { live = [], from } = this.tape.playback;
    return live.includes(this.instance.role) || (from !== undefined && (twin?.seq ?? from) >= from);
  }

  private mayRun({ request, tool }: Question, known: RecordedStep | undefined): boolean {
    const { allow = [] } = this.tape.playback;
    if (tool) return tool.effect === "read" || allow.includes(tool.name);
    // The same time, chance and decisions leave only what was meant to differ.
    return (
      !["now", "value", "sleep", "standing", "approval", "afterStop", "waitFor", "callback"].includes(request.kind) ||
      !known?.outcome
    );
  }

  private missing(question: Question, wasUnfinished: boolean): Question {
    const { label, tool } = question;
    const remedy =
      tool && tool.effect !== "read"
        ? `make "${this.instance.role}" live and allow "${tool.name}"`
        : `make "${this.instance.role}" live`;
    const problem = wasUnfinished
      ? "had not finished when the original ended"
      : "was not asked in the original, or not with these arguments";
    const outcome = failed({ code: "not_recorded", message: `"${label}" ${problem}. To have it done, ${remedy}.` });
    return this.stalled(question, outcome, wasUnfinished);
  }
}
