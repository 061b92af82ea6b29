// Every command here asks for a small, fixed amount, so it is harmless even if no limit holds.
import { expect } from "vitest";
import { test } from "../support/rig.js";
import { failureOf, needsSandbox, play, sleeper } from "./helpers.js";

needsSandbox();

const hold = (mb: number) => `{ head -c ${mb}M /dev/zero; sleep 10; } | tail -c ${mb}M >/dev/null`;

test.for([
  ["time", { timeoutMs: 500 }, "sleep 10", "more than 0.5 s"],
  ["memory", { memoryMb: 48 }, `for i in 1 2 3 4; do ${hold(20)} & done; wait`, "48 MB of memory"],
  ["processes", { processes: 8 }, "for i in $(seq 20); do sleep 10 & done; wait", "8 processes"],
  ["output", { outputMb: 1 }, "head -c 3M /dev/zero | tr '\\0' x; sleep 10", "the rest is cut"],
] as const)(
  "a command is stopped for its %s, and its changes are kept",
  async ([stopped, options, command, why], { rig }) => {
    const [result, after] = await play(rig, options, async (sh) => [
      await sh(`touch made; ${command}`),
      await sh("ls"),
    ]);
    expect(result).toMatchObject({ exitCode: null, stopped, note: expect.stringContaining(why) });
    expect(after).toEqual({ exitCode: 0, output: "made\n" });
  },
);

test.for([
  ["disk", "head -c 8M /dev/zero >big; stat -c %s big", `${3 * 2 ** 20}`],
  ["disk", "head -c 8M /dev/zero >/tmp/big; sleep 10", ""],
  ["files", "touch $(seq 200); sleep 10", ""],
])("a command is stopped for its %s, and the workspace is as it was: %s", async ([stopped, command], { rig }) => {
  const script = async (sh) => [await sh(`touch made; ${command}`), await sh("ls")];
  const [result, after] = await play(rig, { workspaceMb: 2, files: 50 }, script);
  expect(result).toMatchObject({ stopped, note: expect.stringContaining("None of its changes were kept.") });
  expect(after).toEqual({ exitCode: 0, output: "" });
});

test("the kernel holds the limits too, between two looks at a command", async ({ rig }) => {
  const command = `ulimit -Hu; ulimit -Hd; df -B1M --output=size . /tmp | xargs; dd if=/dev/zero of=/dev/null bs=100M count=1`;
  const { output } = await play(rig, { memoryMb: 48, processes: 8, workspaceMb: 2 }, (sh) => sh(command));
  expect(output).toMatch(/^10\n49152\n1M-blocks 3 3\ndd: memory exhausted/);
});

test("a command that only reaches its limits is left alone", async ({ rig }) => {
  const command =
    "head -c 2M /dev/zero >full; touch a b; head -c 1M /dev/zero; for i in 1 2 3; do sleep 0.3 & done; wait";
  const result = await play(rig, { workspaceMb: 2, files: 3, outputMb: 1, processes: 4 }, (sh) => sh(command));
  expect(result).toEqual({ exitCode: 0, output: expect.any(String), id: "command-1" });
});

test("sparse files, hard links, long paths and write_file cannot outgrow a workspace", async ({ rig }) => {
  const results = await play(rig, { workspaceMb: 1 }, async (sh, ctx, shell) => [
    (await sh("truncate -s 20M sparse")).note,
    (await sh("head -c 600K /dev/zero >one; ln one two")).note,
    (await sh("mkdir -p $(printf 'folder/%.0s' $(seq 200))")).note,
    await failureOf(ctx.call(shell.writeFile, { path: "big", text: "x".repeat(1_100_000) })),
  ]);
  const tooLarge = expect.stringContaining("may not have more than 1 MB");
  expect(results).toEqual([tooLarge, tooLarge, expect.stringContaining("path of more than 1024 bytes"), tooLarge]);
});

test("what a command leaves running ends with it", async ({ rig }) => {
  const { command, count } = sleeper();
  const left = `setsid bash -c '${command}' >/dev/null 2>&1 & until grep -qs '^sleeper' /proc/*/cmdline; do sleep 0.01; done; exit 3`;
  expect(await play(rig, {}, (sh) => sh(left))).toEqual({ exitCode: 3, output: "" });
  expect(count()).toBe(0);
});

test("long output is stored in pieces, cut in the result, and can be read from any offset", async ({ rig }) => {
  const lines = 300_000;
  const whole = Buffer.from(Array.from({ length: lines }, (_, index) => `é€${index + 1}\n`).join(""));
  const [result, pages, last] = await play(rig, {}, async (sh, ctx, shell) => {
    const ran = await sh(`seq ${lines} | sed s/^/é€/`);
    const read = (offset: number) => ctx.call(shell.readOutput, { id: ran.id as string, offset });
    const first = await read(whole.indexOf("é", 2 ** 20 - 5_000));
    return [ran, first.output + (await read(first.next as number)).output, await read(whole.length - 7)];
  });
  const [, head, left, offset, tail] = /^(.*)\n\[(\d+) bytes .* offset (\d+)\.\]\n(.*)$/s.exec(result.output) ?? [];
  expect(head).toBe(String(whole.subarray(0, Number(offset))));
  expect(tail).toBe(String(whole.subarray(Number(offset) + Number(left))));
  expect(pages.length).toBeGreaterThan(15_000);
  expect(String(whole.subarray(whole.indexOf("é", 2 ** 20 - 5_000))).startsWith(pages)).toBe(true);
  expect(last).toMatchObject({ output: "300000\n", next: null, running: false });
});
