import { defineAgent, defineFleet } from "purser";
import { sandbox } from "purser/sandbox";

/** Its input lists the tools to call, and the events to wait for. */
function obedient(role: string, allowHosts: string[]) {
  const { tools } = sandbox({ allowHosts, timeoutMs: 50_000, backgroundTimeoutMs: 50_000 });
  return defineAgent({
    role,
    tools,
    async run(ctx, steps: [string, object?][]) {
      const results = [];
      for (const [name, args] of steps) {
        const tool = tools.find((one) => one.name === name);
        results.push(await (tool ? ctx.call(tool, args) : ctx.waitFor(name)));
      }
      return results;
    },
  });
}

export default defineFleet({
  name: process.env.TEST_FLEET as string,
  agents: [obedient("offline", []), obedient("online", [new URL(process.env.TEST_SERVICE_URL as string).host])],
});
