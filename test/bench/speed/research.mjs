// The realistic workload's model and tool. Every runtime is given the same ones.

export const MODEL_ROUNDS = 10;
const PAGE_BYTES = 5_000;
const PIECES = 30;

/** Nine of these, with the model's remarks, bring the context to 50 KB. */
export const pageOf = (name) => `${name} `.padEnd(PAGE_BYTES, "Some words that were found on the page. ");

/** What the model says in that round, counted from 1. */
export const remarkOf = (topic, round) => `${topic} ${round} `.padEnd(600, "and so on ");

/** An AI SDK model. It streams a remark in pieces, and asks for a page in every round but the last. */
export const researcher = {
  specificationVersion: "v3",
  provider: "bench",
  modelId: "researcher",
  async doStream({ prompt }) {
    // As a provider's package does.
    const tokens = JSON.stringify(prompt).length >> 2;
    const topic = prompt.find(({ role }) => role === "user").content[0].text;
    const round = prompt.filter(({ role }) => role === "tool").length + 1;
    const remark = remarkOf(topic, round);
    const size = remark.length / PIECES;
    const parts = Array.from({ length: PIECES }, (_, at) => ({
      type: "text-delta",
      id: "0",
      delta: remark.slice(at * size, (at + 1) * size),
    }));
    const isLast = round === MODEL_ROUNDS;
    const input = JSON.stringify({ name: `${topic}-${round}` });
    if (!isLast) parts.push({ type: "tool-call", toolCallId: `call-${round}`, toolName: "read", input });
    const usage = { inputTokens: { total: tokens }, outputTokens: { total: 150 } };
    parts.push({ type: "finish", finishReason: { unified: isLast ? "stop" : "tool-calls" }, usage });
    return { stream: ReadableStream.from(parts) };
  },
};
