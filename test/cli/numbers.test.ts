import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OFFICE, office } from "./batch-helpers.js";
import { shell } from "./helpers.js";

const ID = "1234567890123456789";
const NAMED = `the number ${ID} at id would be read as 1234567890123456800; put it in quotes`;
const LINE = `{"text":"long","id":${ID}}\n`;

test("a batch line with a number that would change is not run, and the others are", async () => {
  const { save, batch, rows, begun } = await office([]);
  save(Buffer.from(LINE));
  expect((await batch()).code).toBe(1);
  expect(rows()).toMatchObject([{ line: 1, stopReason: "invalid" }]);

  save(Buffer.from(`${LINE}{"text":"quoted","id":"${ID}","share":0.10000000000000001}\n`));
  expect(await batch()).toMatchObject({ code: 1, stderr: expect.stringContaining(NAMED) });
  expect(rows()[0]).toMatchObject({ line: 1, error: { message: expect.stringContaining(NAMED) } });
  expect(begun()).toEqual(["quoted"]);
});

test("compare refuses such a task before it runs any", async () => {
  const { save, purser, begun } = await office([], { hasWorker: false });
  save(Buffer.from(`{"text":"first"}\n${LINE}`));
  const sides = ["--team", "clerk", "--single", "other", "--scorer", "score.ts", "--run-tokens", "100"];

  expect((await purser(["compare", OFFICE, ...sides, "--input", "in.jsonl"])).stderr).toContain(NAMED);
  expect(begun()).toEqual([]);
});

test("analyze tells apart two ids that a double would make the same, and reads a time in nanoseconds", async () => {
  const { cwd, purser } = shell({ REDIS_URL: "none" });
  const lines = [
    `{"msg_id":${ID},"sender":"a","recipient":"b","kind":"handoff","at":1700000000.123456789}`,
    `{"msg_id":1234567890123456788,"causation_id":${ID},"sender":"b","recipient":"a","kind":"result","at":1700000002.123456789}`,
  ];
  const analyze = async (text: string) => {
    writeFileSync(join(cwd, "log.jsonl"), text);
    return JSON.parse((await purser(["analyze", "log.jsonl", "--json"])).stdout);
  };
  const written = lines.join("\n");
  const plain = written.replace(/\b123456789012345678\d/g, '"$&"').replaceAll(".123456789", ".123");

  expect(await analyze(written)).toEqual({ ...(await analyze(plain)), messages: 2 });
});
