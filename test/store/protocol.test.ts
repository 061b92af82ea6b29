// protocol.ts is only types, so the compiler is the judge: of what the Lua source reads, and of what it really answers.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { Shard } from "@purser/store/shard";
import { expect, onTestFinished, vi } from "vitest";
import { gate } from "../support/gate.js";
import { Rig, test } from "../support/rig.js";
import { errand, openScene, READS, readerOf, SCENARIOS } from "./scenarios.js";

const FOLDER = "packages/store/lua/transitions";
/** Each transition's name, and the arguments that its own body reads. */
const defined = readdirSync(FOLDER).flatMap((file) =>
  [...readFileSync(`${FOLDER}/${file}`, "utf8").matchAll(/^function Transitions\.(\w+)\(.*?^end$/gms)].map(
    ([body, name]) => ({ name, reads: [...body.matchAll(/\bargs\.(\w+)/g)].map(([, field]) => field) }),
  ),
);

/** The compiler's complaints about these statements, each with the start of its statement. */
function compile(name: string, statements: string[]): string[] {
  const folder = "node_modules/.cache/protocol";
  const lines = ['import type { Args, Reply, TransitionName } from "@purser/store/protocol";', ...statements];
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/${name}.mts`, lines.join("\n"));
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const { stdout, stderr } = spawnSync("node_modules/.bin/tsc", [...flags, `${folder}/${name}.mts`], {
    encoding: "utf8",
  });
  const complaints = (stdout + stderr).split("\n").filter((line) => /^\S/.test(line));
  return complaints.map((line) => `${lines[/\((\d+),/.exec(line)?.[1] - 1]?.slice(-40)} ${line}`);
}

test("the table has exactly the Lua's transitions, and every argument that they read", () => {
  const names = defined.map(({ name }) => `${name}: 1`);
  const reads = defined.map(({ name, reads }) => `(${JSON.stringify(reads)}) satisfies (keyof Args<"${name}">)[];`);
  expect(compile("names", [`({ ${names} }) satisfies Record<TransitionName, 1>;`, ...reads])).toEqual([]);
});

test("every transition has a scenario", () => {
  expect(Object.keys({ ...SCENARIOS, ...READS }).sort()).toEqual(defined.map(({ name }) => name).sort());
});

test("what each transition answers has the type that the table gives it, and no more fields", async ({ rig }) => {
  const statements = new Map<string, string>();
  const answered = new Map<string, ReturnType<typeof gate>>(defined.map(({ name }) => [name, gate()]));
  function note(name, args, { result, error }) {
    const answer = JSON.stringify(args.wantsMark ? result?.value : result);
    // One of each shape is enough.
    // A pointer to storage never gets as far as a caller.
    if (!error && !answer?.includes('"inStorage"'))
      statements.set(name + answer?.replace(/[\da-f]*\d[\da-f]*/g, "0"), `(${answer}) satisfies Reply<"${name}">;`);
    answered.get(name).open();
  }
  const { run: runScript } = Shard.prototype;
  vi.spyOn(Shard.prototype, "run").mockImplementation(async function (script, requests, claim) {
    const reply = await runScript.call(this, script, requests, claim);
    for (const [at, answer] of reply.answers.entries())
      note(requests[at].transition, JSON.parse(requests[at].args), answer);
    if (reply.claim) note("claim", {}, reply.claim);
    return reply;
  });

  const { run, question } = await errand(await openScene(rig, rig.redisUrl, Promise.resolve()));
  for (const [name, argsOf] of Object.entries(READS))
    await (await readerOf(rig.store, name, run.id)).call(name, argsOf(run.id, question.id));
  const others = new Map(Object.entries(SCENARIOS).map(([name, scenario]) => [scenario, name]));
  others.delete(errand);
  for (const [scenario, name] of others) {
    const apart = await Rig.open();
    onTestFinished(() => apart.close());
    await scenario(await openScene(apart, apart.redisUrl, answered.get(name).opened));
  }
  await Promise.all([...answered.values()].map(({ opened }) => opened));

  expect(compile("replies", [...statements.values()])).toEqual([]);
});
