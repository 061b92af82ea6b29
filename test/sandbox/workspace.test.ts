import { defineAgent, defineFleet, file } from "purser";
import { sandbox } from "purser/sandbox";
import { testFleet } from "purser/testing";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { test } from "../support/rig.js";
import { outputOf } from "../support/team.js";
import { eventsOf, expectSameReplay } from "../teamwork/helpers.js";
import { FLEET, failureOf, needsSandbox, play, scripted, sleeper } from "./helpers.js";

needsSandbox();

const run = (command: string) => ["run_command", { command }];
const csv = (text: string, filename?: string) => file({ data: Buffer.from(text), mediaType: "text/csv", filename });

test("contents, deletions, modes, times, links and odd names are the same for the next command", async ({ rig }) => {
  const make = String.raw`
    mkdir -p empty shut/in gone; echo a >shut/in/a; echo b >gone/b; head -c 2500K /dev/urandom >big; : >none
    echo c >$'new\nline'; echo d >$'\xff\xfe'; echo e >-rf; echo f >__proto__; echo g >é
    ln -s /etc/passwd out; ln -s missing dangling; ln -s . loop; chmod 751 big; touch -d 2001-02-03 none; mkfifo pipe`;
  const list = String.raw`chmod u+rx shut; find . -mindepth 1 -printf '%y %m %p %l\n' | sort | cat -v; find . -type f -exec md5sum {} + | sort | cat -v; date -r none +%F`;
  const [made, changed, after] = await play(rig, {}, async (sh) => [
    await sh(`${make}; md5sum <big`),
    await sh(`md5sum <big; rm -r gone; chmod 400 é; ${list}; chmod 0 shut`),
    await sh(`stat -c %a shut; chmod 755 shut; ${list}`),
  ]);
  expect(made.note).toBe('Pipes and sockets are not kept: "pipe".');
  expect(changed.output.startsWith(made.output)).toBe(true);
  expect(after.output).toBe(`0\n${changed.output.slice(made.output.length)}`);
  for (const line of [
    "f 751 ./big",
    "l 777 ./out /etc/passwd",
    "d 755 ./empty",
    "./M-^?M-~",
    "f 400 ./M-CM-)",
    "2001-02-03",
  ])
    expect(after.output).toContain(line);
  expect(after.output).not.toContain("gone");
});

test("a snapshot stores only what changed", async ({ rig }) => {
  const agent = scripted("agent", {}, async (sh) => {
    await sh("head -c 3M /dev/urandom >big; for i in $(seq 2000); do echo $i >$i; done");
    await sh("cat * >/dev/null");
    await sh("echo more >>big");
  });
  await rig.localWorker([agent]);
  const results = await eventsOf(await rig.client.start("agent", null), "tool_result");
  const [first, unchanged, appended] = results.map(({ result }) => result.stored.length);
  expect(first).toBeLessThan(100);
  // One pack and one page.
  expect([unchanged, appended]).toEqual([0, 2]);
});

test("read_file and write_file follow no link, and stay in the workspace", async ({ rig }) => {
  const results = await play(rig, {}, async (sh, ctx, shell) => {
    const read = (path: string) => failureOf(ctx.call(shell.readFile, { path }));
    const write = (path: string) => failureOf(ctx.call(shell.writeFile, { path, text: "echo é" }));
    await sh("echo real >real; chmod 755 real; ln -s real link; mkdir dir; ln -s dir way; printf 'a\\0' >binary");
    const refused = ["link", "way/x", "../x", "/tmp/x", "dir", "real/x", "", "a\0b", "x".repeat(256)];
    return {
      refused: await Promise.all([...refused.map(read), ...refused.map(write), read("missing")]),
      binary: await read("binary"),
      written: [await write("/workspace/a/b/../c"), await write("real"), await read("a/c"), await sh("./real; ls dir")],
    };
  });
  expect(results.refused).toEqual(Array(19).fill(expect.stringMatching(/^invalid_path: /)));
  expect(results.binary).toContain("artifact: true");
  expect(results.written).toEqual([
    { bytes: 7 },
    { bytes: 7 },
    { bytes: 7, text: "echo é", next: null },
    { exitCode: 0, output: "é\n" },
  ]);
});

test("read_file gives whole characters, and refuses what is not UTF-8", async ({ rig }) => {
  const [latin, first, second, within] = await play(rig, {}, async (sh, ctx, shell) => {
    const read = (path: string, offset = 0) => failureOf(ctx.call(shell.readFile, { path, offset }));
    await sh(String.raw`printf 'caf\xe9\n' >latin; { printf a; printf '€%.0s' $(seq 5000); } >long`);
    const page = await read("long");
    return [await read("latin"), page, await read("long", page.next), await read("long", 14_996)];
  });
  expect(latin).toMatch(/^invalid_input: "latin" is not UTF-8 text/);
  expect([first.text + second.text, second.next, within.text]).toEqual([`a${"€".repeat(5_000)}`, null, "€"]);
});

test("an agent that takes over with a snapshot has the run's files once", async ({ rig }) => {
  const next = scripted("next", {}, (sh) => sh("grep -r . | sort"));
  async function script(_, ctx, shell) {
    await ctx.call(shell.writeFile, { path: "b.csv", text: "changed" });
    return ctx.handoff(next, { workspace: await shell.snapshot(ctx) });
  }
  await rig.localWorker([scripted("agent", {}, script, { handoffs: [next] })]);
  const started = rig.client.start("agent", null, { files: [csv("1", "a.csv"), csv("2", "b.csv")] });
  expect(await outputOf(started)).toMatchObject({ output: "2-b.csv:2\na.csv:1\nb.csv:changed\n" });
});

test("commands that are asked together take turns, and a replay runs none", async ({ rig }) => {
  const script = (sh) => Promise.all([1, 2, 3].map((number) => sh(`echo ${number} >>log; xargs <log; echo $SRANDOM`)));
  await rig.localWorker([scripted("agent", {}, script)]);
  const started = await rig.client.start("agent", null);
  expect((await outputOf(started)).map(({ output }) => output.split("\n")[0])).toEqual(["1", "1 2", "1 2 3"]);
  expect(await eventsOf(started, "tool_call")).toHaveLength(3);
  await expectSameReplay(rig, started);
});

test("a run's files appear, and a result comes out as an artifact", async ({ rig }) => {
  const files = [csv("1", "a.csv"), csv("2", "a.csv"), csv("3", "../../up.csv"), csv("4"), csv("5", "in/b.csv")];
  async function script(sh, ctx, shell) {
    const { output } = await sh("grep -r . | sort; printf '\\0\\377' >/workspace/out");
    return { output, ...(await ctx.call(shell.readFile, { path: "out", artifact: true })) };
  }
  const { output, ref } = await play(rig, {}, script, { files });
  expect(output).toBe("2-a.csv:2\na.csv:1\nfile-4:4\nin/b.csv:5\nup.csv:3\n");
  expect([...(await rig.client.artifacts.get<Uint8Array>(ref))]).toEqual([0, 255]);
});

test("a child works on a copy, which its parent may take back", async ({ rig }) => {
  const child = scripted("child", {}, (sh, ctx, shell) => sh("echo child >>log").then(() => shell.snapshot(ctx)));
  async function script(sh, ctx, shell) {
    await ctx.call(shell.writeFile, { path: "log", text: "parent\n" });
    const theirs = await ctx.delegate(child, { workspace: await shell.snapshot(ctx) });
    const read = () => ctx.call(shell.readFile, { path: "log" }).then(({ text }) => text);
    const texts = [await read(), await shell.restore(ctx, theirs).then(read)];
    const page = [
      ["way", { type: "link", target: "/tmp" }],
      ["way/x", { type: "folder", mode: 0 }],
    ];
    const forged = await ctx.artifacts.put(JSON.stringify({ pages: [await ctx.artifacts.put(JSON.stringify(page))] }));
    await shell.restore(ctx, `workspace:${forged}`);
    return [...texts, await failureOf(sh("true"))];
  }
  await rig.localWorker([scripted("agent", {}, script, { delegates: [child] })]);
  expect(await outputOf(rig.client.start("agent", null))).toEqual([
    "parent\n",
    "parent\nchild\n",
    expect.stringMatching(/^invalid_workspace/),
  ]);
});

test("with network, a command that was interrupted is not run again unasked", async ({ rig }) => {
  const { command, count } = sleeper();
  const worker = await rig.worker(FLEET);
  const started = await rig.client.start("online", [run("touch before"), run(`touch during; ${command}`), run("ls")]);
  await eventually(count).toBe(1);
  await worker.kill();
  await eventually(count).toBe(0);
  await rig.expireLeases();
  await rig.worker(FLEET);

  const [question] = await rig.questions(1);
  expect(question.kind).toBe("unknown_outcome");
  await rig.client.approvals.decide(question.id, { result: { exitCode: 0, output: "said a person" } });
  expect((await outputOf(started)).map(({ output }) => output)).toEqual(["", "said a person", "before\n"]);
});

test("a run that goes on from a failed one has its workspace, and repeats no command", async ({ rig }) => {
  let isBroken = true;
  async function script(sh) {
    const { output } = await sh("echo $SRANDOM | tee drawn");
    if (isBroken) throw new Error(output);
    return (await sh("cat drawn")).output;
  }
  await rig.localWorker([scripted("agent", {}, script)]);
  const first = await rig.client.start("agent", null);
  const { error } = await first.result();
  isBroken = false;
  expect(await outputOf(first.continue())).toBe(error?.message);
});

test("run_command can need approval, once for a background command, and can be denied", async ({ rig }) => {
  const approval = ({ command }) => command.startsWith("echo");
  async function script(sh, ctx, shell) {
    const { id } = await ctx.call(shell.runCommand, { command: "echo yes", background: true });
    const { output } = await ctx.call(shell.readOutput, { id, wait: true });
    return [
      output,
      await failureOf(sh("echo no")),
      await failureOf(ctx.call(shell.writeFile, { path: "a", text: "" })),
    ];
  }
  await rig.localWorker([scripted("agent", { approval }, script)], { deniedTools: ["write_file"] });
  const started = await rig.client.start("agent", null);
  for (const [command, approved] of [
    ["echo yes", true],
    ["echo no", false],
  ] as const) {
    await eventually(() => rig.client.approvals.list()).toMatchObject([{ tool: "run_command", args: { command } }]);
    await rig.client.approvals.decide((await rig.questions(1))[0].id, { approved });
  }
  expect(await outputOf(started)).toEqual([
    "yes\n",
    expect.stringMatching(/^rejected/),
    expect.stringMatching(/^not_allowed/),
  ]);
});

test("a denied run_command runs nothing, even in the background", async ({ rig }) => {
  const script = (_, ctx, shell) =>
    Promise.all(
      [false, true].map((background) => failureOf(ctx.call(shell.runCommand, { command: "true", background }))),
    );
  await rig.localWorker([scripted("agent", {}, script)], { deniedTools: ["run_command"] });
  expect(await outputOf(rig.client.start("agent", null))).toEqual(Array(2).fill(expect.stringMatching(/^not_allowed/)));
});

test("the test kit can stand in for run_command", async ({ onTestFinished }) => {
  const shell = sandbox();
  const agent = defineAgent({
    role: "agent",
    tools: shell.tools,
    run: (ctx) => ctx.call(shell.runCommand, { command: "ls" }),
  });
  const run_command = ({ command }) => ({ exitCode: 0, output: `not ${command}` });
  const kit = await testFleet(defineFleet({ name: "kit", agents: [agent] }), { tools: { run_command } });
  onTestFinished(() => kit.close());
  expect(await outputOf(kit.client.start("agent", null))).toEqual({ exitCode: 0, output: "not ls" });
});
