import { defineAgent, defineFleet } from "purser";
import { modelAt } from "../simulators/models.js";

const { FLEET_NAME, TEST_PROVIDER_URL, TEST_TARGET } = process.env;

export default defineFleet({
  name: FLEET_NAME,
  agents: [defineAgent({ role: "idle", run: () => null })],
  models: { smart: { model: modelAt(TEST_PROVIDER_URL, TEST_TARGET) } },
});
