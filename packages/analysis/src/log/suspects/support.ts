import { evidenceAt } from "./cues.js";

const FIGURE = /\d[\d,.]{0,40}/g;
const MAX_FIGURES = 200_000;
/** Smaller numbers are mostly counts and the items of lists. */
const MIN_DIGITS = 3;

const amountOf = (written: string): number => Number.parseFloat(written.replaceAll(",", ""));

/** The figures that a run has seen so far. */
export class Support {
  private readonly known = new Set<number>();
  private read = 0;

  add(text: string): void {
    for (const [written] of text.matchAll(FIGURE)) {
      // A comma may group thousands, or part a list's items. A figure may be quoted rounded, or as a percentage.
      for (const amount of (written.includes(",") ? [written, ...written.split(",")] : [written]).map(amountOf)) {
        if (++this.read > MAX_FIGURES) return;
        this.known.add(amount);
        if (Number.isInteger(amount)) continue;
        for (const places of [0, 1, 2, 3, 4]) {
          this.known.add(Number(amount.toFixed(places))).add(Number((amount * 100).toFixed(places)));
        }
      }
    }
  }

  /** The first figure outside code that nothing so far has given. Once some were not kept, none can be called new. */
  missingFrom(claim: string): { figure: string; evidence: string } | undefined {
    if (this.read > MAX_FIGURES) return undefined;
    for (const prose of claim.split("```").filter((_, index) => index % 2 === 0)) {
      for (const { 0: written, index } of prose.matchAll(FIGURE)) {
        const amount = amountOf(written);
        const isInName = /[\w/#=:-]/.test(prose[index - 1] ?? "");
        if (isInName || this.known.has(amount) || String(amount).replace(".", "").length < MIN_DIGITS) continue;
        return { figure: String(amount), evidence: evidenceAt(prose, index) };
      }
    }
    return undefined;
  }
}
