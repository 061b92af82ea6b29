import { defineFleet } from "purser";
import { remoteAgent } from "purser/a2a";

const { TEST_FLEET = "", TEST_REMOTE_URL: url = "", TEST_REMOTE_TOKEN } = process.env;
const shared = { url, description: "Far.", headers: { authorization: `Bearer ${TEST_REMOTE_TOKEN}` } };

export default defineFleet({
  name: TEST_FLEET,
  agents: [remoteAgent({ role: "once", ...shared }), remoteAgent({ role: "again", effect: "idempotent", ...shared })],
});
