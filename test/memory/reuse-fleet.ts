import { defineAgent, defineFleet } from "purser";

const desk = defineAgent({
  role: "desk",
  reuse: { scope: "fleet", ttlMs: 3_600_000 },
  run: () => ({ topic: "cards" }),
});

export default defineFleet({ name: process.env.FLEET_NAME as string, agents: [desk] });
