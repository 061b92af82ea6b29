import { seeded } from "../figures.js";

const VOCABULARY = 50_000;
const SYLLABLES = [..."bdfgklmnprtvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));

/** Common words are short, as in a language. */
const wordAt = (rank: number): string =>
  SYLLABLES[rank % SYLLABLES.length] + (rank < SYLLABLES.length ? "n" : wordAt(Math.floor(rank / SYLLABLES.length)));

/** By Zipf's law: a word's share goes as one over its rank. */
function wordsFrom(random: () => number, count: number, first = 1, last = VOCABULARY): string {
  return Array.from({ length: count }, () => wordAt(Math.floor(first * (last / first) ** random()))).join(" ");
}

export function entryAt(number: number): { key: string; value: string } {
  const random = seeded(`entry ${number}`);
  return { key: `note-${number}`, value: wordsFrom(random, 20 + Math.floor(41 * random())) };
}

export const QUERIES: Record<string, (random: () => number) => string> = {
  Rare: (random) => wordsFrom(random, 3, 5_000),
  Common: (random) => wordsFrom(random, 3, 30, 300),
  Commonest: (random) => wordsFrom(random, 8, 1, 20),
  Long: (random) => wordsFrom(random, 40),
  Empty: () => "",
};
