/** Each is parsed and checked, so a reply of many small objects must not cost as many checks. */
const MAX_CANDIDATES = 8;

function ifJson(text: string): string[] {
  try {
    JSON.parse(text);
    return [text];
  } catch {
    return [];
  }
}

/** The outermost `{…}` of a text. What is inside one that never closes is a fragment, and not an answer. */
function* bracedIn(text: string): Generator<string> {
  let [start, depth, isInString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (isInString) {
      if (character === "\\") at++;
      else isInString = character !== '"';
    } else if (character === '"') isInString = depth > 0;
    else if (character === "{" && depth++ === 0) start = at;
    else if (character === "}" && depth > 0 && --depth === 0) yield text.slice(start, at + 1);
  }
}

/** Some servers leave a model's reasoning in its text, and some chat templates swallow the opening tag. */
function afterReasoning(text: string): string {
  const closing = /<\/(think|thinking|reasoning)>/i.exec(text);
  if (closing) return text.slice(closing.index + closing[0].length);
  return /^\s*<(think|thinking|reasoning)>/i.test(text) ? "" : text;
}

const unfenced = (text: string): string => text.trim().replace(/^```\w*|```$/g, "");

/** The JSON texts that a reply may mean as its answer: all of it, or else what follows its reasoning or its prose. */
export function findJson(reply: string): string[] {
  const text = afterReasoning(reply);
  const [whole] = [reply, text].map((one) => ifJson(unfenced(one))).filter((found) => found.length > 0);
  if (whole) return whole;
  const fenced = text
    .split("```")
    .flatMap((piece, index) => (index % 2 === 1 ? ifJson(piece.replace(/^\w*/, "")) : []));
  const found = fenced.length > 0 ? fenced : [...bracedIn(text)].filter((one) => one.includes(":")).flatMap(ifJson);
  return found.length > MAX_CANDIDATES ? [] : found;
}
