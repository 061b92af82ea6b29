import { defineAgent, defineFleet, PurserError } from "purser";
import { sandbox } from "purser/sandbox";
import { z } from "zod";
import { modelFrom } from "../common/model.js";
import { standIn } from "./stand-in.js";

// It has no network, so a command that a crash interrupts is simply run again, from the last snapshot.
const shell = sandbox({ timeoutMs: 60_000 });

const SYSTEM = `You are a data analyst. The file data.csv is in your workspace. Look at it, write a Python script that uses
only the standard library, and run it to draw chart.svg. Then answer in a few sentences, with figures that the script printed.
If a value can be read in two ways, draw nothing, and say which value it is.`;

const analyst = defineAgent({
  role: "analyst",
  description: "Draws a chart of the CSV file that the run is started with.",
  input: z.string().nullish(),
  output: z.object({ summary: z.string(), chart: z.string().describe("The ref of an SVG artifact.") }),
  model: "small",
  tools: shell.tools,
  async run(ctx, question) {
    if (ctx.files.length !== 1) throw new PurserError("invalid_input", "Start the analyst with one CSV file.");
    await ctx.call(shell.runCommand, { command: "[ -f data.csv ] || find . -type f -exec mv {} data.csv ';' -quit" });

    const prompt = question || "Chart what matters most in this file.";
    const { text } = await ctx.generate({ system: SYSTEM, prompt, tools: shell.tools, maxOutputTokens: 4_096 });

    const { ref } = await ctx.call(shell.readFile, { path: "chart.svg", artifact: true }).catch((error) => {
      throw error.code === "invalid_path" ? new PurserError("no_chart", `No chart was drawn. ${text}`) : error;
    });
    return { summary: text, chart: ref as string };
  },
});

export default defineFleet({
  name: "analyst",
  agents: [analyst],
  // In your own fleet: { small: { model: anthropic("claude-haiku-4-5") } }
  models: { small: modelFrom("ANALYST", process.env) ?? standIn },
});
