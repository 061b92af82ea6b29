// Chats among named speakers, in the forms that AutoGen's teams write.
import type { LogLine } from "@purser/analysis";

export const TRACEBACK = `Traceback (most recent call last):\n  File "tank.py", line 2, in <module>\n    print(row["litres"])\nKeyError: 'litres'`;

export const says = (name: string, content: string) => ({ content, role: "user", name });

export async function* linesOf(...values: unknown[]): AsyncGenerator<LogLine> {
  for (const [place, value] of values.entries()) yield { line: place + 1, place, value };
}

const tank = (output: string) => ({
  question: "How many litres does the tank in tanks.csv hold?",
  history: [
    says("Planner", "Coder, read the tank's volume from tanks.csv."),
    says("Coder", '```python\nrow = load("tanks.csv", limit=500)\nprint(row["litres"])\n```'),
    says("Computer_terminal", output),
    says("Checker", "The tank holds 4,250 litres."),
    says("Planner", "TERMINATE"),
  ],
});

export const sound = () => tank("exitcode: 0 (execution succeeded)\nCode output: 4250.0");

/** With labels, as a benchmark's files have. */
export const crashed = () => ({
  ...tank(`exitcode: 1 (execution failed)\nCode output: ${TRACEBACK}`),
  mistake_agent: "Planner",
  mistake_step: 4,
  mistake_reason: "LABEL",
});
