import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { expectRunSurvives, own, refusalOf, replicated, rigOn } from "./helpers.js";
import { type Servers, startNode, startSentinels } from "./servers.js";

const SENTINEL_USER = "sentinelUsername=finder&sentinelPassword=hunter3";
let servers: Servers;
let url: string;

beforeAll(async () => {
  servers = await startSentinels({
    downAfterMs: 1_000,
    settings: ["user app on >hunter2 ~* &* +@all"],
    sentinelSettings: ["user finder on >hunter3 +sentinel|get-master-addr-by-name"],
  });
  url = `${servers.url.replace("//", "//app:hunter2@")}?${SENTINEL_USER}`;
});
afterAll(() => servers.stop());

test.each([
  ["hunter3", "hunter4", /sentinel .*WRONGPASS.*Check the URL's sentinelUsername and sentinelPassword/],
  ["hunter2", "hunter4", /primary .*WRONGPASS.*Check the user and password/],
  ["/main", "/mian", /no primary named "mian".*sentinel monitor/],
])("with %s mistyped, the error says which part is wrong", async (right, wrong, message) => {
  const refusal = await refusalOf(url.replace(right, wrong));
  expect(refusal).toMatch(message);
  expect(refusal).not.toContain("hunter");
});

test("a plain URL of a sentinel or a replica is refused, with what to write", async () => {
  const [, replica, sentinel] = servers.nodes;
  const [, advised] = /Write the Redis URL as (\S+),/.exec(await refusalOf(`redis://${sentinel.address}`));
  expect(advised).toBe(`redis+sentinel://${sentinel.address}/main`);
  expect(await refusalOf(advised)).toBe("opened");
  expect(await refusalOf(`redis://${replica.address}`)).toMatch(/is a replica.*Name its primary/);
});

test("a sentinel that is down is passed over", async () => {
  const gone = await own(startNode());
  await gone.stop();
  expect(await refusalOf(url.replace("@", `@${gone.address},`))).toBe("opened");
});

test("a run survives the death of the primary, and no call is repeated", async () => {
  const [primary, replica] = servers.nodes;
  const rig = await rigOn(url);
  await expectRunSurvives(rig, async () => {
    await replicated(primary, replica);
    await primary.stop();
  });
  await eventually(() => rig.nodeUrl).toContain(replica.address);
});
