export interface DemoEntry {
  /** Also its folder under `examples/`. */
  name: string;
  summary: string;
  /** Its own flags and their help. Their values go to `prepare` in the example's `demo.ts`. */
  options: Record<string, string>;
  /** Whether it can call a model, and so takes a budget. */
  hasModel?: true;
}

function modelOptions(purpose: string): Record<string, string> {
  return {
    "--model <provider:name>": `openai:NAME or anthropic:NAME, ${purpose} (default: no model)`,
    "--price <in,out>": "the model's dollars per million input and output tokens (default: the catalogue's)",
  };
}

export const DEMOS: DemoEntry[] = [
  {
    name: "contract-review",
    summary: "compare a contract with its template, and check their cross-references",
    options: {
      "--template <file>": "the standard agreement, as Markdown or plain text (default: a sample)",
      "--contract <file>": "the agreement to compare with it (default: a sample)",
      ...modelOptions("to judge each change"),
    },
    hasModel: true,
  },
  {
    name: "fact-check",
    summary: "check a claim against a folder of documents",
    options: {
      "--claim <text>": "one statement to check (default: a sample)",
      "--docs <dir>": "a folder of Markdown and plain-text files (default: a sample)",
      ...modelOptions("to read each document"),
    },
    hasModel: true,
  },
  {
    name: "support-desk",
    summary: "chat with a shop's support: a handoff, and refunds that may need approval",
    options: modelOptions("to drive both agents"),
    hasModel: true,
  },
  {
    name: "analyst",
    summary: "an agent writes and runs a script in a sandbox, to chart a CSV file",
    options: {
      "--csv <file>": "the data (default: a sample)",
      "--question <text>": "what to find out, with --model",
      "--out <file>": "where to write the chart (default: chart-<run>.svg)",
      ...modelOptions("to write the script"),
    },
    hasModel: true,
  },
  { name: "order", summary: "an order waits for its payment, is steered, and is given more money", options: {} },
  { name: "normal", summary: "two agents disagree, and the evidence settles it", options: {} },
  { name: "groupthink", summary: "two agents agree on a wrong hint, and the arbiter checks", options: {} },
  { name: "runaway", summary: "two agents message each other for ever, and are stopped early", options: {} },
  { name: "deadlock", summary: "two agents wait for each other, and the wait is broken", options: {} },
];
