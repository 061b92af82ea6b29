import type { RunResult } from "purser";
import { paragraph, type Screen, type Span } from "../common/terminal.js";
import { opening } from "../common/words.js";
import type { Cited, FactCheck } from "./check.js";

const MAX_LISTED = 10;
const MAX_QUOTED_WORDS = 120;
const STYLES = { supported: "green", contradicted: "red", unsettled: "yellow" } as const;

function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

function groundsOf({ verdict, findings, answer, model }: FactCheck): string {
  if (!verdict) {
    return model
      ? "The model found no passage that takes a side."
      : "No passage could be compared with it, which does not show that it is false.";
  }
  const verified = findings.filter((finding) => finding.verified);
  if (verified.length === 0) return "None of the cited passages is in its file.";
  const agreeing = verified.filter(({ conclusion }) => conclusion === verdict.leader).length;
  const tally = `${agreeing} to ${verified.length - agreeing}`;
  if (answer === "unsettled") return `The documents disagree, ${tally}, and no date settles it.`;
  if (verdict.rejected.some(({ why }) => why === "superseded"))
    return "The documents disagree, and the most recent one stands.";
  if (agreeing < verified.length)
    return `The documents disagree, and no date settles it. This is only the majority, ${tally}.`;
  return `${count(agreeing, "document")} took this side, and none the other.`;
}

function methodOf({ model, documents, unread }: FactCheck): string {
  const amount = documents - unread.length;
  const read = amount === 1 ? "the one document" : count(amount, "document");
  return model
    ? `${model} read ${read}. Each quote was looked for in its file; what it means is the model's reading.`
    : `No model was used. Code searched ${read} for sentences with the claim's words and compared their figures and negations. It cannot follow meaning, so read the passages, or pass --model.`;
}

export function report(result: RunResult, screen: Screen): string {
  const line = (text: string, indent = 0, style?: Span["style"]): string =>
    paragraph([{ text, style }], indent, screen);
  if (result.stopReason !== "done")
    return `${line(`No verdict: the run ended as ${result.stopReason}. ${result.error.message}`)}\n`;
  const check = result.output as FactCheck;
  const { answer, findings, verdict, unread } = check;

  function section(title: string, entries: string[]): string[] {
    const more =
      entries.length > MAX_LISTED ? [line(`And ${entries.length - MAX_LISTED} more; --json has them all.`, 2)] : [];
    return entries.length > 0 ? [[line(title, 0, "bold"), ...entries.slice(0, MAX_LISTED), ...more].join("\n")] : [];
  }
  function cite({ path, line: at, quote, date }: Cited & { date?: string }, remark = ""): string {
    const place = [at === undefined ? path : `${path}:${at}`, date, remark].filter(Boolean).join(", ");
    return `${line(place, 2, "dim")}\n${line(opening(quote, MAX_QUOTED_WORDS), 4)}`;
  }
  const sides = (answer === "contradicted" ? ["contradicted", "supported"] : ["supported", "contradicted"]).flatMap(
    (side) => {
      const isDissent = answer !== "unsettled" && side !== answer;
      const fate = verdict?.rejected.find(({ why }) => isDissent && why !== "unsupported")?.why;
      const taken = findings.filter(({ conclusion, verified }) => verified && conclusion === side);
      // Newest first, so that the document that settled it is never cut from the list.
      taken.sort((left, right) => (right.date ?? "").localeCompare(left.date ?? ""));
      const title = `${side === "supported" ? "For" : "Against"} the claim${isDissent ? " (the dissent)" : ""}`;
      return section(
        title,
        taken.map((finding) => cite(finding, fate)),
      );
    },
  );

  const gap = unread.length > 0 ? ` ${count(unread.length, "document")} went unread, and could change this.` : "";
  const headline = paragraph(
    [{ text: answer.toUpperCase(), style: STYLES[answer] }, { text: ` ${check.claim}` }],
    0,
    screen,
  );
  const blocks = [
    `${headline}\n${line(groundsOf(check) + gap)}`,
    ...sides,
    ...section(
      "Set aside: quoted, but not in the file",
      findings.filter(({ verified }) => !verified).map((finding) => cite(finding)),
    ),
    ...section(
      "Related, but not compared",
      check.related.map((passage) => cite(passage)),
    ),
    ...section(
      "Not read",
      unread.map(({ path, message }) => line(`${path}: ${message}`, 2)),
    ),
    line(methodOf(check)),
  ];
  return `${blocks.join("\n\n")}\n`;
}
