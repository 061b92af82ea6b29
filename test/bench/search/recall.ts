import { encodeVector } from "@purser/memory";
import { Vectors } from "../../../packages/memory/dist/search/vectors.js";
import { mean, percent, printHead, printRow } from "../figures.js";
import { shuffled } from "../reuse/cases.js";
import { readQuestions } from "../reuse/questions.js";

const [QUERIES, SOUGHT] = [100, 10];

function dot(one: Float32Array, other: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < one.length; index++) sum += one[index] * other[index];
  return sum;
}

function blend(one: Float32Array, other: Float32Array): Float32Array {
  const sum = one.map((value, index) => value + other[index]);
  const norm = Math.sqrt(dot(sum, sum));
  return sum.map((value) => value / norm);
}

/** How many of an exact scan's nearest the index finds. Past the real vectors, each is the mean of two of them. */
export async function recall(folder: string, sizes: number[]): Promise<void> {
  const questions = await readQuestions(folder);
  const real = shuffled(questions, 1).map((number) => questions[number].vector);
  const queries = real.splice(0, QUERIES);
  const vectorAt = (number: number) => {
    const [round, place] = [Math.floor(number / real.length), number % real.length];
    return round === 0 ? real[place] : blend(real[place], real[(place + round) % real.length]);
  };
  printHead(`Recall, over ${QUERIES} queries`, "Vectors", `Of the nearest ${SOUGHT}`, `Of the nearest 1`);
  const index = new Vectors<number>();
  const exact = queries.map((): { id: number; cosine: number }[] => []);
  for (const size of [real.length, ...sizes]) {
    for (let id = index.size; id < size; id++) {
      const vector = vectorAt(id);
      index.set(id, encodeVector([...vector]));
      for (const [place, best] of exact.entries()) {
        const cosine = dot(queries[place], vector);
        if (cosine <= best[SOUGHT - 1]?.cosine) continue;
        best.push({ id, cosine });
        best.sort((one, other) => other.cosine - one.cosine).splice(SOUGHT);
      }
    }
    const found = queries.map((query) => index.nearest(encodeVector([...query]), SOUGHT).map(({ id }) => id));
    const shareOf = (count: number) =>
      mean(exact.flatMap((best, place) => best.slice(0, count).map(({ id }) => Number(found[place].includes(id)))));
    printRow(size, percent(shareOf(SOUGHT)), percent(shareOf(1)));
  }
}
