import { endOf, startOf } from "@purser/core/text";

// The words that hint at trouble. A log is anyone's text, so every repetition here has a small upper bound and none
// is nested: the work at each character is constant.

const anyOf = (flags: string, ...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), flags);

/** Python's, JavaScript's and the JVM's, and Go's and Rust's panics. */
const TRACEBACK = anyOf(
  "m",
  /Traceback \(most recent call last\)/,
  /(?:Error|Exception)\b.{0,200}\r?\n[ \t]{1,8}at \S/,
  /^panic: /,
  /^thread '.{1,80} panicked at/,
);
const RAISED = /^[\w.]{0,80}(?:Error|Exception|Interrupt)\b/m;

/** These mean failure wherever a tool says them. */
const FAILED_COMMAND = anyOf(
  "i",
  /\bexit(?:ed with)?[ _]?(?:code|status)["']?[:=]? {0,2}-?[1-9]/,
  /\breturn_?code["']?[:=] {0,2}-?[1-9]/,
  /\bexecution failed\b/,
  /: command not found\b/,
  /: No such file or directory\b/,
  /: Permission denied\b/,
);
/** These do so only as its first words, since a document may have them anywhere. */
const FAILED_OPENING = anyOf(
  "i",
  /^[\s"]{0,8}(?:[\w.]{0,60}(?:error|exception)|fatal) ?[:!]/,
  /^[\s"]{0,8}(?:error \w{1,20}ing|an error occurred|failed to|unable to|could not|(?:request )?timed out)\b/,
  /^\s{0,8}\{\s{0,16}"error": ?(?:"[^"]|\{\s{0,16}"|true)/,
  /^\s{0,8}\{\s{0,16}"(?:ok|success)": ?false/,
  /^\s{0,8}\{\s{0,16}"status": ?"(?:error|failed)"/,
);
const FAILED_PAGE = anyOf(
  "i",
  /\b(?:40[134]|429|50[0234])[ :-]{1,3}(?:unauthorized|forbidden|not found|too many|internal server|bad gateway|service unav|gateway time)/,
  /\b(?:error 40[34]|page not found|file not found|access denied|verify (?:that )?you are (?:a )?human)\b/,
);

const OWN_MISTAKE = anyOf(
  "i",
  /\bI (?:made (?:a mistake|an error)|was (?:wrong|mistaken)|mis(?:read|calculated|counted|understood|interpreted))\b/,
  /\b(?:apologi[sz]e|apologies|sorry) for (?:the|my|that) (?:earlier |previous )?(?:mistake|error|oversight|miscalculation)/,
  /\b(?:mistake|error) in my (?:previous|earlier|last)\b/,
);
const OTHERS_MISTAKE = anyOf(
  "i",
  /(?<!\b(?:if|whether|unless) )\b(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|not (?:right|correct|what I))\b/,
  /(?<!\b(?:if|whether|unless) )\byou(?: are|['’]re| were) (?:wrong|mistaken)\b/,
  /(?<!\b(?:if|whether|unless) )\byou(?: have|['’]ve)? (?:made (?:a mistake|an error)|misread|miscalculated|miscounted)\b/,
  /(?<!\b(?:if|whether|unless) )(?:\byour|\bthe (?:previous|earlier)|\w['’]s) (?:answer|result|calculation|count|total|code|figure|solution) (?:is|was) (?:wrong|incorrect|not correct)\b/,
  /(?<!\b(?:if|whether|unless) )\bthere (?:is|was|seems to be|has been) (?:a mistake|an error) in (?:your|the previous|the earlier)\b/,
);
/** The second and third are from the progress ledger of Magentic-One's orchestrator. */
const STALL = anyOf(
  "i",
  /\bwe(?: are|['’]re| seem to be) (?:stuck|going (?:round |around )?in circles)\b/,
  /"is_in_loop": ?\{[^{}]{0,600}"answer": ?true/,
  /"is_progress_being_made": ?\{[^{}]{0,600}"answer": ?false/,
);
const INVENTION = anyOf(
  "i",
  /\b(?:let['’]s|let us|I will|I['’]ll|we will|we['’]ll) (?:just )?(?:assume|guess|make up)\b/,
  /\b(?:simulated|hypothetical|placeholder|made-up|dummy|synthetic) (?:data|dataset|results?|values?|numbers?|output)\b/,
  /\bmy best guess\b/,
);

const BEFORE = 40;
const MAX_EVIDENCE = 200;

/** The line around a place, as a copy: a slice would keep all of a long text in memory. */
export function evidenceAt(text: string, index = 0): string {
  const lead = endOf(text.slice(0, index), BEFORE);
  const start = index - lead.length + lead.lastIndexOf("\n") + 1;
  const [line = ""] = text.slice(start, start + MAX_EVIDENCE + 2).split("\n");
  const cutBefore = start > 0 && text[start - 1] !== "\n" ? "…" : "";
  const kept = Array.from(startOf(line, MAX_EVIDENCE).trim()).join("").toWellFormed();
  return `${cutBefore}${kept}${line.length > MAX_EVIDENCE ? "…" : ""}`;
}

function finder(pattern: RegExp): (text: string) => string | undefined {
  return (text) => {
    const found = pattern.exec(text);
    return found ? evidenceAt(text, found.index + found[0].search(/\S/)) : undefined;
  };
}

/** Each gives the words that it found. */
export const cues = {
  failedCommand: finder(FAILED_COMMAND),
  failedOpening: finder(FAILED_OPENING),
  failedPage: finder(FAILED_PAGE),
  ownMistake: finder(OWN_MISTAKE),
  othersMistake: finder(OTHERS_MISTAKE),
  invention: finder(INVENTION),
  stall(text: string): string | undefined {
    const found = STALL.exec(text);
    return found ? evidenceAt(text.slice(found.index, found.index + 700).replace(/\s+/g, " ")) : undefined;
  },
  /** Python names the error last. */
  traceback(text: string): string | undefined {
    const found = TRACEBACK.exec(text);
    if (!found) return undefined;
    const raised = found[0].startsWith("Traceback") ? text.slice(found.index).search(RAISED) : 0;
    return evidenceAt(text, found.index + Math.max(0, raised));
  },
};

/** Whether an agent's words are worth reading again. */
export function hasCue(text: string): boolean {
  return [TRACEBACK, FAILED_COMMAND, OWN_MISTAKE, OTHERS_MISTAKE, STALL, INVENTION].some((cue) => cue.test(text));
}
