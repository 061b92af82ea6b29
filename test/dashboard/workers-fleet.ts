import { defineAgent, defineFleet, defineTool } from "purser";

const { TEST_FLEET, TEST_SERVICE_URL, VERSION } = process.env;

const pack = defineTool({
  name: "pack",
  run: async (_, { signal }) => (await fetch(TEST_SERVICE_URL, { method: "POST", body: "{}", signal })).status,
});

export default defineFleet({
  name: TEST_FLEET,
  version: VERSION,
  agents: [
    defineAgent({ role: "packer", concurrency: 4, tools: [pack], run: (ctx) => ctx.call(pack, {}) }),
    defineAgent({ role: "driver", run: () => null }),
  ],
});
