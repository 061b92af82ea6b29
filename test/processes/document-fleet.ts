import { defineAgent, defineFleet } from "purser";

const { TEST_FLEET, TEST_SERVICE_URL } = process.env;

async function checkIn(args: unknown, signal: AbortSignal): Promise<void> {
  const body = JSON.stringify({ args, pid: process.pid });
  await (await fetch(`${TEST_SERVICE_URL}`, { method: "POST", body, signal })).json();
}

/** Adds ten lines to its own section. Its check reports each merged text, and so lets the test hold it in mid-edit. */
const writer = defineAgent({
  role: "writer",
  async run(ctx) {
    const check = (text: string) => ctx.step("check", ({ signal }) => checkIn(text, signal)).then(() => true);
    const notes = ctx.board.document("notes", { check });
    const end = `end of ${ctx.id}\n`;
    for (let line = 0; line < 10; line++)
      await notes.edit([{ find: end, replace: `${ctx.id} ${line}\n${end}` }], line % 3 ? {} : { baseVersion: 1 });
  },
});

const lead = defineAgent({
  role: "lead",
  delegates: [writer],
  async run(ctx, names: string[]) {
    const notes = ctx.board.document("notes");
    await notes.edit(names.map((name) => ({ find: "", replace: `end of ${name}\n` })));
    await Promise.all(names.map(async (name) => (await ctx.spawn(writer, null, { name })).result()));
    return notes.read();
  },
});

export default defineFleet({ name: `${TEST_FLEET}`, agents: [lead, writer] });
