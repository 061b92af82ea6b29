import { defineAgent, defineFleet } from "purser";
import { sandbox } from "purser/sandbox";

const { tools, runCommand } = sandbox({ outputMb: 1_024, timeoutMs: 280_000 });
const shell = defineAgent({ role: "shell", tools, run: (ctx, command) => ctx.call(runCommand, { command }) });

export default defineFleet({ name: "bench", agents: [shell] });
