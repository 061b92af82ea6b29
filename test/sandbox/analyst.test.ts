import { readFileSync, writeFileSync } from "node:fs";
import { file } from "purser";
import { expect } from "vitest";
import { SAMPLE } from "../../examples/analyst/sample.js";
import { SCRIPT } from "../../examples/analyst/stand-in.js";
import { tempFolder } from "../server/helpers.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { type Rig, test } from "../support/rig.js";
import { outputOf } from "../support/team.js";
import { needsSandbox, sleeper } from "./helpers.js";

needsSandbox();

const TOTALS = "revenue by region\nWest: 10,435.5\nNorth: 10,190.5\nSouth: 5,940.75\nEast: 4,110.25";

function fleetFor(rig: Rig): URL {
  const path = `${tempFolder()}/fleet.mjs`;
  writeFileSync(
    path,
    `import fleet from "${new URL("../../dist/examples/analyst/fleet.js", import.meta.url)}";\nexport default { ...fleet, name: "${rig.name}" };`,
  );
  return new URL(`file://${path}`);
}

const startWith = (rig: Rig, text: string | Buffer) =>
  rig.client.start("analyst", null, {
    files: [file({ data: Buffer.from(text), mediaType: "text/csv", filename: "-my sales.csv" })],
  });

test("the analyst finishes on another worker after a kill between two commands, and after one in an append", async ({
  rig,
}) => {
  const { command, count, pids } = sleeper();
  const [isBetween, wasKilled] = [gate(), gate()];
  const calls = [
    { name: "write_file", args: { path: "chart.py", text: SCRIPT } },
    { name: "run_command", args: { command: "python3 chart.py >log" } },
    { name: "run_command", args: { command: `echo begun >>log; ${command} 2>/dev/null; echo ended >>log` } },
    { name: "read_file", args: { path: "log" } },
  ];
  rig.provider.respond = async ({ toolResults }) => {
    if (toolResults.length === 2) await (isBetween.open() ?? wasKilled.opened);
    const next = calls[toolResults.length];
    return next ? { toolCalls: [next] } : { text: toolResults.at(-1)?.text };
  };
  const env = {
    ANALYST_MODEL: "anthropic:claude-haiku-4-5",
    ANTHROPIC_API_KEY: "mock-key",
    ANTHROPIC_BASE_URL: rig.provider.url,
  };
  const fleet = fleetFor(rig);
  let worker = await rig.worker(fleet, { env });
  async function replaceWorker() {
    await worker.kill();
    await eventually(count).toBe(0);
    await rig.expireLeases();
    worker = await rig.worker(fleet, { env });
  }
  const run = await startWith(rig, SAMPLE);
  await isBetween.opened;
  await replaceWorker();
  wasKilled.open();
  await eventually(count).toBe(1);
  await replaceWorker();
  await eventually(count).toBe(1);
  process.kill(pids()[0] as number);

  const { summary, chart } = (await outputOf(run)) as { summary: string; chart: string };
  expect(summary).toContain(JSON.stringify(`${TOTALS}\nbegun\nended\n`));
  expect(String(Buffer.from(await rig.client.artifacts.get<Uint8Array>(chart)))).toMatch(/^<svg.*>West<.*<\/svg>$/s);
});

test("the stand-in reads a spreadsheet's CSV, and draws nothing where it would have to guess", async ({ rig }) => {
  await rig.worker(fleetFor(rig), { env: { ANALYST_MODEL: "" } });
  const saved = `\uFEFFSales;;;\n\n${SAMPLE.replaceAll(",", ";")};;;\n`.replaceAll("\n", "\r\n");
  const untidy = "price,item,day\n1,café,2026-01-02\n2,cafe\u0301,2026-01-03\n3,Café.,\n";
  const files = [saved, untidy, "item;price\ntea;1.234\n", `${SAMPLE}Total,,770,30677\n`];
  expect(await Promise.all(files.map((text) => outputOf(startWith(rig, text))))).toMatchObject([
    { summary: TOTALS },
    { summary: "price by item\ncafé: 6" },
    { code: "no_chart", message: expect.stringContaining("Line 2 has '1.234' as its price") },
    { code: "no_chart", message: expect.stringContaining("Line 10 has 'Total'") },
  ]);
});

test("the demo writes its chart", async ({ rig }) => {
  const out = `${tempFolder()}/out.svg`;
  const demo = rig.spawn(["demo", "analyst", "--out", out], { ANALYST_MODEL: "", PURSER_LOG_LEVEL: "error" });
  expect(await demo.exited).toBe(0);
  expect(demo.lines.join("\n")).toContain(TOTALS);
  expect(readFileSync(out, "utf8").match(/<rect x/g)).toHaveLength(4);
});
