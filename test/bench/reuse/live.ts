import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onStage, timeLimit, times } from "../stage.js";
import { answerTo, type Case, Score, shuffled } from "./cases.js";
import type { Question } from "./questions.js";

const IN_FLIGHT = 8;

/** Asks a real worker every question. Gives the truth, and what the fleet says of itself. */
export function playLive(folder: string, questions: Question[], setting: Case, maxError: number, seed: number) {
  const scratch = mkdtempSync(join(tmpdir(), "reuse-"));
  const lateFile = join(scratch, "late");
  return onStage("./reuse/fleet.ts", async ({ client, worker }) => {
    await worker({ BENCH_REUSE: JSON.stringify({ folder, setting, maxError, lateFile }) });
    const score = new Score();
    const textOfRun = new Map<string, string>();
    const askAll = (numbers: number[], isLate: boolean) =>
      times(IN_FLIGHT, async () => {
        while (numbers.length > 0) {
          const question = questions[numbers.shift()];
          const run = await client.start("desk", question.text);
          textOfRun.set(run.id, question.text);
          const { output, reused, error } = await run.result({ signal: timeLimit() });
          if (error) throw new Error(error.message);
          const isWrong = output.answer !== answerTo(question, setting, isLate);
          if (isWrong && !reused) throw new Error(`"${question.text}" is in the data twice, with different intents.`);
          score.note(reused && { isWrong, isRepeat: textOfRun.get(reused.runId) === question.text });
        }
      });
    const order = shuffled(questions, seed);
    await askAll(order.splice(0, Math.ceil(order.length / 2)), false);
    writeFileSync(lateFile, "");
    await askAll(order, true);
    const [report] = await client.reuse();
    return { score, report };
  }).finally(() => rmSync(scratch, { recursive: true }));
}
