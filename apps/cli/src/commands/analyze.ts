import { analyzeChats, analyzeSource, toMermaid } from "@purser/analysis";
import { PurserError } from "@purser/core";
import { logLines, valueAt } from "../analyze/file.js";
import { reportLines } from "../analyze/report.js";
import { openSource } from "../analyze/source.js";
import type { FleetFlags, JsonFlags } from "../flags.js";
import { atExit } from "../shutdown.js";
import { print, printJson, say } from "../terminal.js";

interface AnalyzeFlags extends FleetFlags, JsonFlags {
  format: "envelopes" | "chat";
  messagesField?: string;
  mermaid?: boolean;
}

export async function analyze(name: string, options: AnalyzeFlags): Promise<void> {
  const isChat = options.format === "chat";
  if (isChat && options.mermaid) {
    throw new PurserError("invalid_option", "A chat has no graph of agents. Leave out --mermaid.");
  }
  const { handle, ledger } = await openSource(name, options);
  atExit(() => handle.close());
  const lines = logLines(handle);
  const { analysis, seqs } = isChat
    ? { analysis: await analyzeChats(lines, options.messagesField) }
    : await analyzeSource({ lines, recall: (place) => valueAt(handle, place), ledger });

  const broken = analysis.findings.filter(({ kind }) => kind === "broken_line");
  if (analysis.runs === 0 && broken[0]) {
    const advice = isChat ? "" : " For chat transcripts, add --format chat.";
    throw new PurserError("invalid_input", `No line of the log could be read. ${broken[0].message}${advice}`);
  }
  // The report has them, but a diagram cannot, and JSON is seldom read by a person.
  if (options.json || options.mermaid) for (const { message } of broken) say(message);
  if (options.json) await printJson(analysis);
  else if (options.mermaid) await print(toMermaid(analysis));
  else await print(analysis.runs === 0 ? ["The log is empty."] : reportLines(analysis, seqs));
}
