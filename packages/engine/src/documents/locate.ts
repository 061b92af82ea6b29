import { type DocumentEdit, PurserError, type TextChange } from "@purser/core";
import { diffArrays } from "diff";

/** A flag, a word, or any other character with all that is joined to it. In scripts without spaces, a letter is a word. */
const TOKEN =
  /\p{RI}{2}|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}_]\p{M}*){1,256}|\r\n|.(?:[\p{M}\p{Emoji_Modifier}\u{E0020}-\u{E007F}]|\u200D.){0,64}/gsu;
/** Past this many words of difference it is one rewrite. A limit of time would not replay. */
const MOST_DIFFERENCES = 500;
const QUOTED_LENGTH = 60;

/** The words in which `replace` differs from `find`, so that others' changes to the rest of it stand. */
function differences({ find, replace }: DocumentEdit, start: number): TextChange[] {
  if (!find) return replace ? [{ at: start, removed: "", inserted: replace }] : [];
  const [before, after] = [find.match(TOKEN) ?? [], replace.match(TOKEN) ?? []] as [string[], string[]];
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [old, fresh] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  let at = start + before.slice(0, head).join("").length;
  const parts = diffArrays(old, fresh, { maxEditLength: MOST_DIFFERENCES });
  if (!parts) return [{ at, removed: old.join(""), inserted: fresh.join("") }];

  const changes: TextChange[] = [];
  let open: TextChange | undefined;
  for (const [index, { value, added, removed }] of parts.entries()) {
    const text = value.join("");
    // Spaces between changed words go with them, or two rewrites of a phrase would be shuffled word by word.
    const isBridge = open && index < parts.length - 1 && /^ +$/.test(text);
    if (added || removed || isBridge) {
      if (!open) changes.push({ at, removed: "", inserted: "" });
      open = changes.at(-1) as TextChange;
      if (!added) open.removed += text;
      if (!removed) open.inserted += text;
    } else open = undefined;
    if (!added) at += text.length;
  }
  return changes;
}

/** A deleted word takes the space after it, not the one before, or two who delete it could take both. */
function slid(change: TextChange, base: string, limit: number): TextChange {
  if (change.inserted) return change;
  const { length } = change.removed;
  let { at } = change;
  while (at + length < limit && base[at] === base[at + length] && /\s/.test(base.charAt(at))) at++;
  return { at, removed: base.slice(at, at + length), inserted: "" };
}

function quoted({ find }: DocumentEdit): string {
  return JSON.stringify(find.length > QUOTED_LENGTH ? `${find.slice(0, QUOTED_LENGTH).toWellFormed()}…` : find);
}

function placeOf(edit: DocumentEdit, base: string, subject: string): number {
  if (edit.find === "") return base.length;
  const at = base.indexOf(edit.find);
  if (at < 0) {
    const remedy = base ? "Read it again, and copy the words exactly." : 'It is empty: add text with find: "".';
    throw new PurserError("text_not_found", `${quoted(edit)} is not in ${subject}. ${remedy}`);
  }
  if (base.includes(edit.find, at + 1)) {
    throw new PurserError(
      "text_not_unique",
      `${quoted(edit)} occurs more than once in ${subject}. Put more of the words around it in find and replace.`,
    );
  }
  return at;
}

/** What the edits do to `base`, in the order of the text. Each `at` is a place in `base` itself. */
export function locate(edits: readonly DocumentEdit[], base: string, subject: string): TextChange[] {
  const placed = edits.map((edit) => ({ edit, at: placeOf(edit, base, subject) }));
  placed.sort((one, other) => one.at - other.at);
  const changes = placed.flatMap(({ edit, at }, index) => {
    const last = placed[index - 1];
    if (last && last.at + last.edit.find.length > at) {
      throw new PurserError(
        "edits_overlap",
        `${quoted(last.edit)} and ${quoted(edit)} overlap in ${subject}. Make them one edit.`,
      );
    }
    return differences(edit, at);
  });
  return changes.map((change, index) => slid(change, base, changes[index + 1]?.at ?? base.length));
}
