import { compareReplay, recordRun, startReplay } from "@purser/control";
import { readJournal } from "@purser/store/run/journals";
import type { Context } from "purser";
import { expect } from "vitest";
import { z } from "zod";
import { collect } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { codeOf } from "../support/in-process.js";
import { test } from "../support/rig.js";
import { agentsOf, outputOf, pass, start, team } from "../support/team.js";

const alone = (run: (ctx: Context) => unknown) => agentsOf({ a: run });
const swap = (find: string, replace: string) => [{ find, replace }];
const add = (text: string) => swap("", text);

test("an edit is worked out against what its instance last saw, and merged with what came since", async ({ rig }) => {
  const hasRead = gate();
  const agents = team({
    async slow({ board }) {
      const plan = board.document("plan");
      const empty = await plan.read();
      await plan.edit(add("Ship on Monday from Leeds."));
      hasRead.open();
      await board.watch("edited", { afterVersion: 0 });
      // By now "Monday" is gone, and "Leeds" is there twice.
      const merged = await plan.edit(swap("Monday from Leeds", "Monday from York"));
      return [empty, merged, await plan.edit(swap("Friday", "Sunday"))];
    },
    async quick(ctx) {
      await pass(ctx, hasRead);
      await ctx.board.document("plan").edit([...add(" Leeds knows."), ...swap("Monday", "Friday")]);
      await ctx.board.report("edited", true);
    },
  });

  expect(await outputOf(start(rig, agents))).toEqual({
    slow: [
      { text: "", version: 0 },
      { ok: true, text: "Ship on Friday from York. Leeds knows.", version: 3, overlapped: false },
      { ok: true, text: "Ship on Sunday from York. Leeds knows.", version: 4, overlapped: false },
    ],
  });
});

test("one instance may edit several times at once, and from an old version", async ({ rig }) => {
  const agents = alone(async ({ board }) => {
    const doc = board.document("doc");
    await doc.edit(add("one two three"));
    await Promise.all([doc.edit(swap("one", "1")), doc.edit(swap("one two", "one 2")), doc.read()]);
    return [
      await doc.edit(swap("one", "1"), { baseVersion: 1 }),
      await doc.edit(swap("two three", "II III"), { baseVersion: 1 }),
    ];
  });

  expect(await outputOf(start(rig, agents))).toEqual([
    { ok: true, text: "1 2 three", version: 3, overlapped: false },
    { ok: true, text: "1 2II III", version: 4, overlapped: true },
  ]);
});

test("a bad edit says what is wrong, changes nothing and holds up no other", async ({ rig }) => {
  const agents = alone(async ({ board }) => {
    const doc = board.document("doc");
    const problemOf = (edit) => edit.catch(({ code, message }) => `${code}: ${message}`);
    const early = await problemOf(doc.edit(swap("x", "y")));
    await doc.edit(add("aaa 😀 end"));
    return [
      early,
      await problemOf(doc.edit([...swap("end", "stop"), ...swap("b", "c")])),
      await problemOf(doc.edit(swap("aa", "b"))),
      await problemOf(doc.edit([...swap("😀 e", "x"), ...swap("end", "y")])),
      await problemOf(doc.edit(swap("\ud83d", "x"))),
      await problemOf(doc.edit(add("\ude00"))),
      await problemOf(doc.edit(add("x"), { baseVersion: 2 })),
      await problemOf(doc.edit("x" as never)),
      await doc.edit(add("!")),
    ];
  });

  expect(await outputOf(start(rig, agents))).toEqual([
    'text_not_found: "x" is not in version 0 of the document "doc". It is empty: add text with find: "".',
    expect.stringMatching(/^text_not_found: "b" is not in version 1/),
    expect.stringMatching(/^text_not_unique: "aa" occurs more than once/),
    expect.stringMatching(/^edits_overlap: "😀 e" and "end"/),
    expect.stringMatching(/^invalid_option: .*lone surrogate/s),
    expect.stringMatching(/^invalid_option: .*lone surrogate/s),
    expect.stringMatching(/^invalid_option: .*at version 1, so baseVersion cannot be 2/),
    expect.stringMatching(/^invalid_option/),
    { ok: true, text: "aaa 😀 end!", version: 2, overlapped: false },
  ]);
});

test("a check sees the true merged text while others edit, and what it refuses is kept", async ({ rig }) => {
  const checked = [];
  const guest = async (ctx: Context) => {
    const check = async (text: string) => {
      await ctx.step("check", () => void checked.push(text));
      return { ok: text.length <= 3, reason: "There are three seats." };
    };
    return ctx.board.document("seats", { check }).edit(add(ctx.id), { baseVersion: 0 });
  };
  const run = await start(rig, team({ a: guest, b: guest, c: guest, d: guest, e: guest }));
  const results = Object.values((await outputOf(run)) as object);
  const { entries, conflicts } = await run.board();

  const text = entries[0].value as string;
  const late = [..."abcde"].filter((id) => !text.includes(id));
  expect(late).toHaveLength(2);
  expect(checked).toEqual([text[0], text.slice(0, 2), text, ...conflicts.map(({ writer }) => text + writer)]);
  const reason = "There are three seats.";
  const refusal = { ok: false, reason, text, version: 3, overlapped: false };
  expect(results.filter(({ ok }) => !ok)).toEqual([refusal, refusal]);
  expect(conflicts.toSorted((one, other) => one.writer.localeCompare(other.writer))).toMatchObject(
    late.map((writer) => ({ key: "seats", writer, value: add(writer), expectedVersion: 0, version: 3, reason })),
  );
});

test("an edit is kept too if its check throws, or the fleet's schema or size limit refuses the text", async ({
  rig,
}) => {
  const agents = alone(async ({ board }) => {
    const json = board.document("json", { check: (text) => Boolean(JSON.parse(text)) });
    const strict = board.document("json", { check: (_, { overlapped }) => !overlapped });
    await json.edit(add("[1]"));
    await json.edit(swap("1", "2"));
    await board.document("long").edit(add("x".repeat(600)));
    return [
      await json.edit(add("]")).catch(({ name }) => name),
      (await strict.edit(swap("1", "3"), { baseVersion: 1 })).ok,
      await codeOf(board.document("title").edit(add("Far too long"))),
      await codeOf(board.document("long").edit(add("x".repeat(600)))),
      await json.read(),
    ];
  });
  const run = await start(rig, agents, { board: { title: z.string().max(5) }, limits: { payloadBytes: 1_000 } });

  const last = { text: "[2]", version: 2 };
  expect(await outputOf(run)).toEqual(["SyntaxError", false, "invalid_value", "payload_too_large", last]);
  expect((await run.board()).conflicts.map(({ key }) => key)).toEqual(["json", "json", "title", "long"]);
});

test("get and watch give the text, and history gives the changes", async ({ rig }) => {
  const agents = alone(async ({ board }) => {
    const doc = board.document("doc");
    await doc.edit(add("a cat"));
    const [watched] = await Promise.all([board.watch("doc"), doc.edit(swap("a cat", "a dog"))]);
    return [watched, await board.get("doc"), await board.history("doc", { afterVersion: 1 })];
  });
  const run = await start(rig, agents);

  const entry = { value: "a dog", version: 2, writer: "a", writtenAt: expect.any(Number) };
  const changes = [{ at: 2, removed: "cat", inserted: "dog" }];
  expect(await outputOf(run)).toEqual([entry, entry, [{ ...entry, value: changes }]]);
  expect((await run.board()).entries).toEqual([{ key: "doc", kind: "document", ...entry }]);
});

test("allow-lists apply, and a key is a document or something else", async ({ rig }) => {
  const run = async ({ board }: Context) => {
    await board.document("own/doc").edit(add("x"));
    await board.append("own/list", "x");
    const calls = [
      board.document("seen").read(),
      board.document("seen").edit(add("x")),
      board.document("hidden").read(),
      board.document("own/list").read(),
      board.document("own/list").edit(add("x")),
      board.append("own/doc", "x"),
      board.update("own/doc", () => "x"),
    ];
    return Promise.all(calls.map(codeOf));
  };

  expect(await outputOf(start(rig, agentsOf({ a: { board: { read: ["seen"], write: ["own/"] }, run } })))).toEqual([
    "not refused",
    ...Array(2).fill("not_allowed"),
    ...Array(4).fill("wrong_entry_kind"),
  ]);
});

test("a journal holds each change once, however the document is read, and over several batches", async ({ rig }) => {
  const lines = Array.from({ length: 6 }, (_, index) => `<line ${index}>`.padEnd(300_000, "."));
  const agents = alone(async ({ board }) => {
    const doc = board.document("doc");
    for (const line of lines) {
      await doc.edit(add(line));
      await Promise.all([doc.read(), doc.read(), board.get("doc"), board.watch("doc", { afterVersion: 0 })]);
    }
    return (await doc.read()).text === lines.join("");
  });
  const run = await start(rig, agents, { cache: true });

  expect(await outputOf(run)).toBe(true);
  const journal = JSON.stringify(await collect(readJournal(rig.store, run.id, 0)));
  expect(journal.match(/<line \d>/g)).toEqual(lines.map((line) => line.slice(0, 8)));
  expect((await run.board()).entries[0].value === lines.join("")).toBe(true);
});

test("a run that is continued or replayed has the same document, and makes no call again", async ({ rig }) => {
  const [calls, overtaken, atEnd, cancelled] = [[], gate(), gate(), gate()];
  const writer = (word: string) => async (ctx: Context) => {
    const doc = ctx.board.document("doc");
    const think = async () => {
      if (word === "slow") await overtaken.opened;
      return `${word} ${calls.push(word)};`;
    };
    await doc.edit(add(await ctx.step("think", think)), { baseVersion: 0 });
  };
  const members = agentsOf({ slow: writer("slow"), quick: writer("quick") });
  const lead = async (ctx: Context) => {
    await Promise.all([ctx.delegate("slow", null), ctx.delegate("quick", null).then(overtaken.open)]);
    await ctx.step("finish", () => {
      atEnd.open();
      return cancelled.opened;
    });
    return ctx.board.document("doc").read();
  };
  const first = await start(rig, [...agentsOf({ lead: { delegates: members, run: lead } }), ...members]);
  await atEnd.opened;
  await first.cancel();
  cancelled.open();
  await first.result();

  const second = await first.continue();
  const expected = { text: "quick 1;slow 2;", version: 2 };
  expect(await outputOf(second)).toEqual(expected);
  const recording = await recordRun(rig.store, second.id);
  const replay = await startReplay(rig.store, recording);
  expect([await outputOf(replay), await compareReplay(rig.store, recording, replay)]).toEqual([expected, undefined]);
  expect(calls).toEqual(["quick", "slow"]);
});
