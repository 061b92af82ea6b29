import { PurserError } from "@purser/core";
import { Findings } from "../findings.js";
import { type LogLine, takeLines } from "../lines.js";
import { type Analyzed, Suspects } from "../suspects/ranking.js";
import { signsIn } from "../suspects/signs.js";
import { Tally } from "../tally.js";
import { type Span, spansIn } from "./spans.js";
import { isOuter, operationOf, Tree, transcriptOf } from "./steps.js";

const OPERATIONS = ["chat", "generate_content", "text_completion", "execute_tool", "invoke_agent", "invoke_workflow"];

/** An agent's span may have the sum of its calls' tokens, which would count them twice. */
function tokensOf(span: Span, hasCalls: boolean): number {
  const { "usage.input_tokens": input, "usage.output_tokens": output } = span.attributes;
  return hasCalls && isOuter(span) ? 0 : (Number(input) || 0) + (Number(output) || 0);
}

/** Each trace is a run. An exporter writes spans in no order, so all are held until the end. */
export async function analyzeTraces(lines: AsyncIterable<LogLine>): Promise<Analyzed> {
  const [broken, traces, tally, suspects] = [new Findings(), new Map<string, Tree>(), new Tally(), new Suspects()];
  await takeLines(lines, broken, ({ value }) => {
    const spans = spansIn(value);
    if (typeof spans === "string") return spans;
    for (const span of spans) traces.set(span.trace, (traces.get(span.trace) ?? new Tree()).set(span.id, span));
    return undefined;
  });
  for (const [run, tree] of [...traces].sort(([one], [other]) => (one < other ? -1 : 1))) {
    const spans = [...tree.values()].filter((span) => operationOf(span) !== "");
    if (spans.length === 0) continue;
    tally.runs++;
    const hasCalls = spans.some((span) => !isOuter(span) && tokensOf(span, true) > 0);
    for (const span of spans) {
      const kind = OPERATIONS.find((known) => known === operationOf(span)) ?? "other";
      tally.add(tree.agentOf(span), kind, tokensOf(span, hasCalls), span.failure !== undefined);
    }
    const transcript = transcriptOf(run, tree, spans);
    suspects.add(transcript, signsIn(transcript));
  }
  if (traces.size > 0 && tally.runs === 0) {
    const remedy = "Trace the agents with an instrumentation that follows OpenTelemetry's GenAI conventions.";
    throw new PurserError("invalid_input", `No span has the attribute gen_ai.operation.name. ${remedy}`);
  }
  return { analysis: tally.analysis(broken.list(String), suspects.list()), transcript: suspects.leading };
}
