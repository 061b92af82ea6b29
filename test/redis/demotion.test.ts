import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { own, rigOn } from "./helpers.js";
import { startNode } from "./servers.js";

test("many commands that a demoted primary refuses are sent again, with no warning of a leak", async () => {
  const [node, other] = await Promise.all([own(startNode()), own(startNode())]);
  const { redis, prefix } = (await rigOn(`redis://${node.address}`)).store.home;
  const warnings = [];
  const hear = ({ name }) => warnings.push(name);
  process.on("warning", hear);
  onTestFinished(() => void process.off("warning", hear));
  await node.admin.replicaof("127.0.0.1", other.port);

  const writes = Promise.all(Array.from({ length: 30 }, (_, key) => redis.incr(`${prefix}count:${key}`)));
  await once(redis, "reconnecting");
  await node.admin.replicaof("NO", "ONE");

  expect(await writes).toEqual(Array(30).fill(1));
  expect(warnings).not.toContain("MaxListenersExceededWarning");
});
