import { digest, quoteNumbers } from "@purser/core";
import { type Fields, isFields, textOf } from "./envelope.js";
import { Findings, quoted, worstFirst } from "./findings.js";
import { SPINS_AT } from "./habits.js";
import { type LogLine, takeLines } from "./lines.js";
import type { AgentFigures, LogAnalysis, LogFinding } from "./types.js";

const MAX_FINDINGS = 10_000;
const ROLES = ["system", "developer", "user", "assistant", "tool", "function"];

interface Call {
  id: unknown;
  name: string;
  args: unknown;
}

function callsIn({ tool_calls, function_call }: Fields): Call[] {
  const calls = Array.isArray(tool_calls) && tool_calls.length > 0 ? tool_calls : [{ function: function_call }];
  return calls
    .filter(isFields)
    .flatMap(({ id, function: called }) =>
      isFields(called) ? { id: id ?? undefined, name: textOf(called.name), args: called.arguments } : [],
    );
}

/** The same for two spellings of one JSON value. */
function meaningOf(value: unknown): string {
  try {
    return digest(typeof value === "string" ? JSON.parse(quoteNumbers(value)) : value);
  } catch {
    return digest(value);
  }
}

/** As in the runtime, a move is a call with its result, and equal calls that are made at once count as one. */
function spinningIn(messages: Fields[], line: number): LogFinding[] {
  const moves = new Map<string, { name: string; times: number; round: number }>();
  let [open, round]: [Map<unknown, Call[]>, number] = [new Map(), 0];
  for (const message of messages) {
    if (message.role === "assistant") {
      [open, round] = [new Map(), round + 1];
      // An id pairs a call with its result only within a round, as some providers use ids again.
      for (const call of callsIn(message).reverse()) open.get(call.id)?.push(call) ?? open.set(call.id, [call]);
    }
    const isResult = message.role === "tool" || message.role === "function";
    const call = isResult ? open.get(message.tool_call_id ?? undefined)?.pop() : undefined;
    if (!call) continue;
    const key = digest([call.name, meaningOf(call.args), meaningOf(message.content)]);
    const move = moves.get(key);
    if (move?.round !== round) moves.set(key, { name: call.name, times: (move?.times ?? 0) + 1, round });
  }
  const spun = [...moves.values()]
    .filter(({ times }) => times >= SPINS_AT)
    .sort((one, other) => other.times - one.times);
  return spun.slice(0, 1).map(({ name, times }) => ({
    kind: "spinning",
    severity: "warning",
    message: `The assistant called ${quoted(name)} ${times} times with the same arguments, and got the same result${spun.length > 1 ? ` (and ${spun.length - 1} more)` : ""}.`,
    count: spun.length,
    msg_ids: [],
    line,
  }));
}

/** A line's messages, or else what is wrong with it. */
function messagesIn(value: unknown, field: string): Fields[] | string {
  const isChat = (list: unknown): list is Fields[] =>
    Array.isArray(list) && list.every((message) => isFields(message) && typeof message.role === "string");
  const messages = isFields(value) ? value[field] : value;
  if (isChat(messages)) return messages;
  if (Array.isArray(messages)) return 'has a message with no "role"';
  const other = isFields(value) && Object.keys(value).find((key) => isChat(value[key]) && value[key].length > 0);
  return `has no list of messages in ${quoted(field)}; ${other ? `try --messages-field ${quoted(other)}` : "name the field with --messages-field"}`;
}

/** Each line is a run, and each role is both an agent and a kind. Chats have no causes, refs or token counts. */
export async function analyzeChats(lines: AsyncIterable<LogLine>, field = "messages"): Promise<LogAnalysis> {
  const [broken, found, roles] = [new Findings(), [] as LogFinding[], new Map<string, number>()];
  let [runs, total] = [0, 0];
  await takeLines(lines, broken, ({ value, line }) => {
    const messages = messagesIn(value, field);
    if (typeof messages === "string") return messages;
    [runs, total] = [runs + 1, total + messages.length];
    for (const message of messages) {
      const role = ROLES.find((known) => known === message.role) ?? "other";
      roles.set(role, (roles.get(role) ?? 0) + 1);
    }
    for (const finding of spinningIn(messages, line)) {
      const describe = (): string => finding.message.slice(0, -1);
      if (found.length < MAX_FINDINGS) found.push(finding);
      else broken.add({ kind: finding.kind, severity: finding.severity, line, describe });
    }
    return undefined;
  });
  const counts = [...roles].sort();
  const figures = (messages: number): AgentFigures => ({ messages, tokens: 0, failures: 0, failure_rate: 0 });
  return {
    messages: total,
    runs,
    tokens: 0,
    kinds: Object.fromEntries(counts),
    cycle: null,
    by_agent: Object.fromEntries(counts.map(([role, messages]) => [role, figures(messages)])),
    findings: [...found, ...broken.list(String)].sort(worstFirst),
    first_error: null,
    edges: [],
    waits: [],
    handoffs: [],
    omitted: { edges: 0, handoffs: 0 },
  };
}
