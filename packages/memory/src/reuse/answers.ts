import type { Amounts } from "@purser/core";
import { Vectors } from "../search/vectors.js";
import { ChangeAlarm, featuresOf, type Neighbour, RiskModel, type Trial } from "./risk.js";

export const NEIGHBOURS = 8;
const BYTES = { answer: 200, row: 400, setting: 550 };

/** The id of an entry which says that no answer from before it is to be trusted. */
export const WATERSHED = "0".repeat(32);

/** What a cache stores of a run. Its input is there only as a hash and a vector. */
export interface KeptAnswer {
  runId: string;
  /** A hash of all that another request must share with it exactly. */
  setting: string;
  output: unknown;
  cost: Amounts;
  trial?: Trial;
}

/** One scope of a role's cache: where its answers lie, and what their trials have taught. It keeps no answer. */
export class AnswerIndex {
  /** It has found that the answers have changed, and the feed does not say so yet. */
  isAlarmed = false;
  private readonly settings = new Map<string, string>();
  private readonly vectors = new Map<string, Vectors<string>>();
  private readonly model = new RiskModel();
  private readonly alarm = new ChangeAlarm();
  private dimensions = 0;

  /** A rough count. */
  get bytes(): number {
    const vectorBytes = this.vectors.size > 0 ? BYTES.row + this.dimensions : 0;
    return (BYTES.answer + vectorBytes) * this.settings.size + BYTES.setting * this.vectors.size;
  }

  apply(id: string, answer?: KeptAnswer, vector?: string): void {
    this.remove(id);
    if (!answer) return;
    const { setting, trial } = answer;
    if (trial?.features) this.model.learn(trial.features, trial.wasWrong);
    if (id === WATERSHED || (trial && this.alarm.hears(trial))) {
      this.isAlarmed = id !== WATERSHED;
      // The answers have changed, so none from before is trusted.
      this.settings.clear();
      this.vectors.clear();
    }
    this.settings.set(id, setting);
    if (vector === undefined) return;
    this.dimensions = Buffer.byteLength(vector, "base64");
    const vectors = this.vectors.get(setting) ?? new Vectors();
    this.vectors.set(setting, vectors);
    vectors.set(id, vector);
  }

  has(id: string): boolean {
    return this.settings.has(id);
  }

  nearest(setting: string, vector: string): { id: string; similarity: number }[] {
    return this.vectors.get(setting)?.nearest(vector, NEIGHBOURS) ?? [];
  }

  assess(neighbours: readonly Neighbour[]): Omit<Trial, "wasWrong"> {
    const features = featuresOf(neighbours);
    return { features, risk: this.model.riskOf(features) };
  }

  private remove(id: string): void {
    const setting = this.settings.get(id) ?? "";
    this.settings.delete(id);
    this.vectors.get(setting)?.delete(id);
    if (this.vectors.get(setting)?.size === 0) this.vectors.delete(setting);
  }
}
