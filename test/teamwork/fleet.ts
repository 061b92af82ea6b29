import { defineAgent, defineFleet, defineTool } from "purser";
import { taskList, teamTools } from "purser/teams";
import { z } from "zod";
import { modelAt, TARGETS, type Target } from "../simulators/models.js";

const { TEST_FLEET = "", TEST_PROVIDER_URL = "", TEST_SERVICE_URL = "" } = process.env;

const FORMATS = { ann: "anthropic", bob: "openai-responses", cat: "google", dan: "bedrock" };
const modelOf = (wanted: string) =>
  modelAt(TEST_PROVIDER_URL, TARGETS.find(({ format }) => format === wanted) as Target);

const work = defineTool({
  name: "work",
  input: z.object({ task: z.string() }),
  effect: "idempotent",
  async run(args) {
    await fetch(TEST_SERVICE_URL, {
      method: "POST",
      body: JSON.stringify({ tool: "work", args }),
    });
    return `did ${args.task}`;
  },
});

const tools = [work, ...teamTools({ messages: true, board: true, tasks: true })];
const mates = Object.keys(FORMATS).map((role) => defineAgent({ role, model: role, tools, maxRounds: 70 }));

const lead = defineAgent({
  role: "lead",
  delegates: mates,
  async run(ctx) {
    await taskList(ctx).add(Array.from({ length: 20 }, (_, index) => `job-${index + 1}`));
    await Promise.all(mates.map((mate) => ctx.delegate(mate, "Work through the list.")));
    return taskList(ctx).list();
  },
});

const models = Object.entries(FORMATS).map(([role, format]) => [role, { model: modelOf(format) }]);
export default defineFleet({ name: TEST_FLEET, agents: [lead], models: Object.fromEntries(models) });
