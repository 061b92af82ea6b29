import { expect, test } from "vitest";
import { findCollusion } from "./collusion.js";

/** Lehmer's generator. Its first numbers follow the seed, so they are thrown away. */
function seeded(seed) {
  let state = seed * 7919 + 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  for (let skipped = 0; skipped < 5; skipped++) random();
  return random;
}

const ROLES = ["a", "b", "c", "d"];
const SKILLS = [2, 1.5, 0.5, -0.5];
const errs = (random, skill, difficulty = 0) => random() < 1 / (1 + Math.exp(skill - difficulty));
const spread = (random) => 6 * random() - 3;
const yesOrNo = (random, isWrong) => {
  const truth = random() < 0.5;
  return { truth, answer: (role) => (isWrong(role) ? !truth : truth) };
};

/** Each draws a question. Given the question, roles answer independently; `undefined` abstains. */
const WORLDS = {
  "yes or no, with hard questions": (random) => {
    const difficulty = spread(random);
    return yesOrNo(random, (role) => errs(random, SKILLS[role], difficulty));
  },
  "ten options, one of them tempting": (random) => {
    const [truth, difficulty, lure] = [Math.floor(10 * random()), spread(random), random()];
    const wrong = () => (truth + 1 + (random() < lure ? 0 : Math.floor(9 * random()))) % 10;
    return { truth, answer: (role) => (errs(random, SKILLS[role], difficulty) ? wrong() : truth) };
  },
  "open text, with traps": (random, at) => {
    const [difficulty, lure] = [spread(random), random()];
    const wrong = () => (random() < lure ? `trap ${at}` : `guess ${random()}`);
    return { truth: `fact ${at}`, answer: (role) => (errs(random, SKILLS[role], difficulty) ? wrong() : `fact ${at}`) };
  },
  "two roles that lean to yes": (random) => {
    const truth = random() < 0.5;
    return { truth, answer: (role) => (random() < (role > 1 ? 0.15 : truth ? 0.02 : 0.7) ? !truth : truth) };
  },
  "two roles that say unknown": (random, at) => {
    const wrong = (role) => (role < 2 ? "unknown" : `guess ${random()}`);
    return { truth: `fact ${at}`, answer: (role) => (random() < 0.4 ? wrong(role) : `fact ${at}`) };
  },
  "two experts that err only where all do": (random) => {
    const isHard = random() < 0.3;
    return yesOrNo(random, (role) => random() < (isHard ? 0.7 : role < 2 ? 0.02 : 0.4));
  },
  "hard questions that multiply each rate of error": (random) => {
    const factor = 0.4 + random();
    return yesOrNo(random, (role) => random() < factor * (role < 2 ? 0.55 : 0.2));
  },
  "roles that skip hard questions, and two that get the hardest": (random) => {
    const difficulty = spread(random);
    const { truth, answer } = yesOrNo(random, (role) => errs(random, SKILLS[role], difficulty));
    const skips = (role) => (role < 2 ? difficulty < -1 : errs(random, 2, difficulty));
    return { truth, answer: (role) => (skips(role) ? undefined : answer(role)) };
  },
};

/** `c` gives the answer of `b` at the rate `copying`. */
function historyOf(world, seed, { length, copying = 0, size = ROLES.length }) {
  const random = seeded(seed);
  return Array.from({ length }, (_, at) => {
    const { truth, answer } = world(random, at);
    const answers = ROLES.slice(0, size).map((_, role) => answer(role));
    if (random() < copying) answers[2] = answers[1];
    const claims = answers.flatMap((conclusion, role) =>
      conclusion === undefined ? [] : { agent: ROLES[role], conclusion },
    );
    return { claims, truth };
  });
}

const disputes = (history) => history.filter(({ claims }) => new Set(claims.map((one) => one.conclusion)).size > 1);
const SEEDS = Array.from({ length: 40 }, (_, seed) => seed);

// A high rate, since forty histories could not tell 1% from 3%. A fleet learns mostly from disputes.
test.for(Object.entries(WORLDS))("independent roles keep to the rate of false alarms: %s", ([, world]) => {
  const alarms = SEEDS.filter((seed) => {
    const history = historyOf(world, seed, { length: 600, size: 3 + (seed % 2) });
    const { tested, pairs } = findCollusion(seed % 4 < 2 ? history : disputes(history), { falseAlarmRate: 0.1 });
    expect(tested).toBeGreaterThan(0);
    return pairs.length > 0;
  });
  expect(alarms.length).toBeLessThanOrEqual(0.1 * SEEDS.length);
});

test("a long history does not make collusion of a small difference in how hard questions weigh", () => {
  const world = WORLDS["hard questions that multiply each rate of error"];
  expect(findCollusion(historyOf(world, 1, { length: 40_000, size: 3 })).pairs).toEqual([]);
});

test("the rate is for all pairs together, even where it is lax and they are many", () => {
  const alarms = SEEDS.slice(0, 10).filter((seed) => {
    const random = seeded(seed);
    const history = Array.from({ length: 40 }, () =>
      Array.from({ length: 20 }, (_, panel) => ({
        claims: ["a", "b", "c"].map((role) => ({ agent: role + panel, conclusion: random() < 0.5 })),
        truth: true,
      })),
    ).flat();
    return findCollusion(history, { falseAlarmRate: 0.5 }).pairs.length > 0;
  });
  expect(alarms.length).toBeLessThanOrEqual(5);
});

const COPIERS = Object.keys(WORLDS)
  .slice(0, 3)
  .flatMap((name) => [
    { name, copying: 1, length: 200 },
    { name, copying: 0.6, length: 1_000 },
  ]);

test.for(COPIERS)("a copier of $copying of the answers is found in $length cases: $name", ({ name, ...settings }) => {
  const found = SEEDS.slice(0, 20).map((seed) => findCollusion(disputes(historyOf(WORLDS[name], seed, settings))));
  const named = found.flatMap(({ pairs }) => pairs.map(({ roles }) => roles.join()));
  expect(new Set(named)).toEqual(new Set(["b,c"]));
  expect(named.length).toBeGreaterThanOrEqual(18);
});
