import { Store } from "@purser/store/store";
import { expect, onTestFinished, test } from "vitest";
import { startScriptProxy } from "../support/script-proxy.js";

// A process counts as silent on a shard from its last script there, so a shard that is not one would excuse any repeat.
test("the proxy names a script's shard, even when the script is sent with its source", async () => {
  const proxy = await startScriptProxy(String(process.env.PURSER_TEST_REDIS_URL));
  onTestFinished(proxy.close);
  const prefixes = new Set();
  proxy.losesReply = ({ prefix }) => !prefixes.add(prefix);
  const store = await Store.open({ fleet: "script-proxy", redisUrl: proxy.url });
  onTestFinished(() => store.close());
  const { home } = store;

  await home.call("readRuns", { ids: [] });
  await home.redis.eval(`-- KEYS[1] is a prefix, such as purser:{<fleet>}:\nreturn '{"answers":[]}'`, 1, home.prefix);

  expect([...prefixes]).toEqual([home.prefix]);
});
