// What the simulated model makes of a request.
import type { Call as ModelCall, Reply } from "../simulators/index.js";
import type { Link } from "./calls.js";

const WAIT = "wait_for_background";

const isForeman = ({ tools }: ModelCall): boolean => tools.some(({ name }) => name === WAIT);

const textsOf = ({ messages }: ModelCall, from: string): string[] =>
  messages
    .filter(({ role }) => role === from)
    .map(({ parts }) => parts.map(({ type, text }) => (type === "text" ? text : "")).join(""));

/**
 * An agent that a model drives has its task as the prompt. A reader or a writer has its role as the instructions, and
 * `look`'s receipt last. A foreman has a receipt as the text of each of its replies.
 */
export function linkOf(request: ModelCall): Link {
  const { prompt, system, tools, toolResults } = request;
  if (tools.length === 0) return JSON.parse(prompt);
  const task = /\d+\/\w+/.exec(prompt);
  if (isForeman(request)) {
    const receipts = textsOf(request, "assistant");
    return { chain: `${task}/foreman`, step: receipts.length, after: Number(receipts.at(-1) ?? 0) };
  }
  const chain = `${task}/${/reader|writer/.exec(system)}`;
  const last = toolResults.at(-1);
  return last ? { chain, step: 2, after: Number(last.text) } : { chain, step: 0, after: 0 };
}

export function replyTo(request: ModelCall, { chain, step }: Link, receipt: number): Partial<Reply> {
  const calling = (name: string, args = {}) => ({ text: String(receipt), toolCalls: [{ name, args }] });
  if (isForeman(request)) {
    if (step === 0) return calling("reader", { task: chain });
    const notices = textsOf(request, "user").flatMap((text) => text.match(/(?<=<tool_data type="json">\n).*/g) ?? []);
    return notices.length === 0 ? calling(WAIT) : { text: `[${notices}]` };
  }
  const isLooking = request.tools.length > 0 && step === 0;
  return isLooking ? calling("look", { chain, step: 1, after: receipt }) : { text: String(receipt) };
}
