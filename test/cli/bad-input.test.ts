import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { expect, onTestFinished, test } from "vitest";
import { type Ended, FLEET, shell } from "./helpers.js";

function expectRefusal({ code, stdout, stderr }: Ended, message: RegExp): void {
  const own = (text: string): string => text.replace("loading the fleet\n", "");
  expect({ code, stdout: own(stdout) }).toEqual({ code: 2, stdout: "" });
  expect(own(stderr).trimEnd().split("\n")).toEqual([expect.stringMatching(message)]);
}

const echo = ["run", FLEET, "echo"];
const fromFile = [...echo, "--input", "in.json"];
const ownFleet = ["run", "fleet.ts", "echo"];

test.each<[string, string[], RegExp, (string | Buffer)?]>([
  ["a missing module", ["up", "nowhere.ts"], /"nowhere.ts" does not exist\. Check/],
  ["a module that does not parse", ownFleet, /does not load: .*fleet.ts:1.*Correct/, "const = ;"],
  ["a module that is not UTF-8", ownFleet, /Save it as UTF-8/, Buffer.from('export default "é";', "latin1")],
  [
    "a tokens file that is not UTF-8",
    ["api", "--tokens-file", "in.json"],
    /Save it as UTF-8/,
    Buffer.from('["é"]', "latin1"),
  ],
  ["an extension in upper case", ["check", "OLD.TS"], /Rename it to end in ".ts"/],
  ["a missing import", ["worker", "fleet.ts"], /Cannot find module '.\/gone'\. Correct/, 'import "./gone";'],
  ["a module with no fleet", ownFleet, /exports no fleet.*export default/, "export const a = 1;"],
  ["an unknown role", ["run", FLEET, "boss"], /"boss".*Use one of: lead, echo/],
  ["a worker's unknown role", ["worker", FLEET, "--role", "boss"], /"boss".*Use one of: lead, echo/],
  ["no input", echo, /needs an input.*--input/],
  ["a missing input file", [...echo, "--input", "gone.json"], /does not exist\. Give/],
  ["input that is not JSON", fromFile, /is not JSON.*Give.*purser batch/, "{text:\n1}"],
  ["input that is not UTF-8", fromFile, /Save it as UTF-8/, Buffer.from('{"text":"é"}', "latin1")],
  ["input that fails its schema", fromFile, /text: .*expected string/, '{"text":1}'],
  ["oversized input", fromFile, /over the limit of 2097152 bytes/, JSON.stringify({ text: "x".repeat(3e6) })],
  ["deep input", fromFile, /deeper than the limit of 64/, "[".repeat(1e5) + "]".repeat(1e5)],
  ["input with a long id", fromFile, /"in.json".* 9007199254740993 at id .*in quotes/, '{"id":9007199254740993}'],
  ["a result that overflows", ["approve", "id", "--result", "[1e999]"], /1e999 at \[0] .*Infinity.*in quotes/],
  ["a budget with too many digits", [...echo, "--usd", "0.99999999999999999999"], /--usd.*read as 1\. Write/],
  ["a share that underflows", ["advise", "--p", "1e-999"], /--p.*1e-999.*read as 0\. Write/],
  ["a negative budget", [...echo, "--tokens", "-5"], /--tokens.*0 or more/],
  ["a NaN budget", [...echo, "--usd", "NaN"], /--usd.*0 or more/],
  ["too large a budget", [...echo, "--usd", "99999999"], /budget is not valid.*usd/],
  ["a duration without a unit", [...echo, "--timeout", "30"], /ambiguous\. Write 30s/],
  ["a duration with a comma", [...echo, "--timeout", "1,5h"], /Write a duration/],
  ["an empty thread", [...echo, "--thread", ""], /--thread.*is empty\. Give a name/],
  ["a tenant with a control character", ["start", "echo", "--tenant", "a\u001b"], /--tenant.*without control/],
  ["a report where nothing has run", ["runs"], /Nothing has run in this folder/],
  ["terminating a part", ["kill", "--role", "lead", "--terminate"], /--terminate ends every run.*Leave it out/],
  ["two parts at once", ["kill", "--role", "lead", "--tool", "t"], /--role.*cannot be used with.*--tool/],
  ["a part named twice", ["kill", "--role", "a", "--role", "b"], /given twice\. Run/],
  ["an empty name", ["resume", "--tool", ""], /is empty\. Give a name/],
  ["a result that is not JSON", ["approve", "id", "--result", "sent"], /not JSON.*double quotes/],
  ["both a result and a retry", ["approve", "id", "--result", "1", "--retry"], /cannot be used with/],
  ["an unknown demo", ["demo", "chess"], /Use one of: contract-review/],
  ["half of a demo's files", ["demo", "contract-review", "--template", "a.md"], /--contract is missing/],
])("%s is refused in one line, before anything starts", async (_, args, message, content = "") => {
  const { purser, cwd } = shell({ REDIS_URL: undefined });
  for (const name of ["in.json", "fleet.ts", "OLD.TS"]) writeFileSync(join(cwd, name), content);
  expectRefusal(await purser(args), message);
  expect(existsSync(join(cwd, ".purser"))).toBe(false);
});

test("an unreachable or evicting Redis is refused once, and is a problem to doctor", async () => {
  const redis = await startThrowawayRedis({ args: ["--maxmemory-policy", "allkeys-lru"] });
  onTestFinished(redis.stop);
  const { purser } = shell({ REDIS_URL: redis.url, PURSER_FLEET: undefined });
  expectRefusal(await purser(["up", FLEET]), /evicts keys.*noeviction/);
  expectRefusal(await purser(["runs"]), /evicts keys.*noeviction/);
  expect(await purser(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("evicts keys") });
  await redis.stop();
  expectRefusal(await purser(echo, { text: "" }), /Cannot use Redis at .*Start it/);
});

test("start, show and runs refuse what the fleet does not have, and write nothing", async () => {
  const { launch, purser } = shell();
  await launch(["worker", FLEET]).says(/"msg":"ready"/);
  expectRefusal(await purser(["start", "boss"], {}), /Use one of: lead, echo/);
  expectRefusal(await purser(["start", "echo"], { text: 1 }), /text: .*expected string/);
  expectRefusal(await purser(["start", "echo"]), /needs an input/);
  expectRefusal(await purser(["show", "nothing"]), /has no run "nothing"/);
  expectRefusal(await purser(["runs", "--fleet", "mistyped"]), /has no fleet "mistyped"/);
  expect((await purser(["runs", "--json"])).stdout).toBe("[]\n");
});

test("with several fleets in Redis, one must be chosen", async () => {
  const { purser } = shell({ PURSER_FLEET: undefined, REDIS_URL: undefined });
  for (const fleet of ["one", "two"]) await purser(["start", "lead", "--fleet", fleet]);
  expectRefusal(await purser(["runs"]), /several fleets: one, two\. Choose one with --fleet/);
});
