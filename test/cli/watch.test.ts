import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../simulators/index.js";
import { gate } from "../support/gate.js";
import { clientOf, descendantsOf, type Shell, shell, survivorsOf } from "./helpers.js";

const ANTHROPIC = createRequire(import.meta.url).resolve("@ai-sdk/anthropic");

function watching({ cwd, launch }: Shell) {
  const up = launch(["up", "fleet.ts", "--watch", "--port", "0"]);
  let reloads = 0;
  return {
    ...up,
    reloaded: () => up.says(new RegExp(`(Reloaded in[^]*?){${++reloads}}`)),
    /** As an editor does that writes a draft and renames it. */
    save(name: string, text: string): void {
      writeFileSync(join(cwd, ".draft"), text);
      renameSync(join(cwd, ".draft"), join(cwd, name));
    },
  };
}

test("from init, an edited prompt reaches the model with no restart, and a call in flight is not lost", async () => {
  const provider = await startSimulator();
  onTestFinished(provider.close);
  const held = gate();
  provider.respond = async ({ prompt }) => {
    if (prompt === "slow") await held.opened;
    return { text: `answer to ${prompt}` };
  };
  const own = shell();
  await own.purser(["init"]);
  const path = join(own.cwd, "fleet.ts");
  const model = `createAnthropic({ baseURL: "${provider.url}/anthropic", apiKey: "test-key" })("claude-haiku-4-5")`;
  const starter = `import { createAnthropic } from ${JSON.stringify(ANTHROPIC)};\n${readFileSync(path, "utf8")}`
    .replace('name: "handbook"', `name: "${own.fleet}"`)
    .replace("model: standIn", `model: ${model}`);
  writeFileSync(path, starter);
  const up = watching(own);
  const [url] = await up.says(/http:\/\/127\S+/);
  const services = descendantsOf(up.child.pid).filter(({ args }) => /main\.js (api|supervisor|watchdog)/.test(args));
  const client = await clientOf(own.fleet);
  const slow = await client.start("lead", { questions: ["slow"] });
  expect((await provider.called(1)).system).toContain("Search the handbook");

  for (const draft of ["A", "Ans", "Answer in French."])
    writeFileSync(path, starter.replace("Search the handbook,", draft));
  await up.reloaded();
  const quick = await client.start("lead", { questions: ["quick"] });
  await quick.result();
  expect(provider.calls[1]?.system).toContain("Answer in French.");
  const shown = await fetch(new URL(`/v1/runs/${quick.id}/calls/${(await quick.calls())[0]?.id}`, url));
  expect((await shown.json()).request.system).toBe(provider.calls[1]?.system);
  held.open();
  expect((await slow.result()).output).toEqual(["answer to slow"]);
  expect(provider.calls).toHaveLength(2);

  up.save("fleet.ts", starter.replace("const lead =", "const lead = ="));
  await up.says(/does not load: .*fleet\.ts:\d+:\d+.*\nThe last code that loaded is still serving/);
  await (await client.start("lead", { questions: ["meanwhile"] })).result();
  expect(provider.calls[2]?.system).toContain("Answer in French.");
  expect((await fetch(url)).status).toBe(200);
  expect(survivorsOf(services)).toHaveLength(3);

  const started = descendantsOf(up.child.pid);
  up.child.kill("SIGINT");
  const { code, stderr } = await up.ended;
  expect([code, stderr.match(/changed\./g)?.length]).toEqual([0, 2]);
  expect(survivorsOf(started)).toEqual([]);
});

const fleetOf = (head: string, role = "teller", input = "z.string()"): string => `
  import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
  import { defineAgent, defineFleet } from "purser";
  import { z } from "zod";
  ${head}
  const agent = defineAgent({ role: "${role}", input: ${input}, run: async () => tell() });
  export default defineFleet({ name: process.env.FLEET_NAME, agents: [agent] });`;

test("it recovers from a broken first load, and follows imports, prompts, .env, roles and schemas", async () => {
  const own = shell();
  writeFileSync(join(own.cwd, "fleet.ts"), fleetOf('import { tell } from "./parts/tell.js";'));
  const up = watching(own);
  await up.says(/Cannot find module '.\/parts\/tell.js'.*\nNo worker is serving/);

  const files = {
    ".env": "WORD=env1",
    "prompt.md": "md1",
    "parts/inner.mjs": 'export const word = "mjs1";',
    "parts/outer.mjs": 'export * from "./inner.mjs";',
    "parts/late.ts": 'export const late: string = "late1";',
    "parts/tell.ts": `
      import { appendFileSync, existsSync, readFileSync } from "node:fs";
      import { word } from "./outer.mjs";
      process.loadEnvFile();
      const prompt = readFileSync("prompt.md", "utf8");
      if (existsSync("loads.log")) readFileSync("loads.log");
      appendFileSync("loads.log", ".");
      export const tell = async () => [process.env.WORD, prompt, word, (await import("./late.js")).late].join(" ");`,
  };
  mkdirSync(join(own.cwd, "parts"));
  for (const [name, text] of Object.entries(files)) up.save(name, text);
  const [url] = await up.says(/http:\/\/127\S+/);
  const client = await clientOf(own.fleet);
  const told = async (role = "teller", input: unknown = ""): Promise<unknown> =>
    (await (await client.start(role, input)).result()).output;
  expect(await told()).toBe("env1 md1 mjs1 late1");
  for (const name of [".env", "prompt.md", "parts/inner.mjs", "parts/late.ts"] as const) {
    up.save(name, files[name].replace("1", "2"));
    await up.reloaded();
    await told();
  }
  expect(await told()).toBe("env2 md2 mjs2 late2");
  expect(readFileSync(join(own.cwd, "loads.log"), "utf8")).toBe(".....");

  up.save("fleet.ts", fleetOf('throw new Error("No such customer");'));
  await up.says(/does not load: No such customer/);
  up.save(
    "fleet.ts",
    fleetOf('console.error("spinning"); for (const end = Date.now() + 120_000; Date.now() < end; );'),
  );
  await up.says(/spinning/);
  up.save("fleet.ts", fleetOf("process.loadEnvFile(); const tell = () => 7;", "counter", "z.number()"));
  await up.reloaded();
  await up.says(/"counter" is new\. The role "teller" is gone/);
  expect(await told("counter", 1)).toBe(7);
  await expect(client.start("counter", "one")).rejects.toMatchObject({ code: "invalid_input" });

  // The API is given what the module adds to the environment, as it is without --watch.
  up.save(".env", `PURSER_API_TOKENS='[{"name":"ann","token":"${"t".repeat(40)}","scopes":["read"]}]'`);
  await up.reloaded();
  expect((await fetch(`${url}/v1/roles`)).status).toBe(401);

  const worker = descendantsOf(up.child.pid).findLast(({ args }) => args.includes("--watched"));
  process.kill(Number(worker?.pid), "SIGKILL");
  await up.says(/The worker ended \(SIGKILL\)/);
  expect(await told("counter", 1)).toBe(7);
}, 90_000);
