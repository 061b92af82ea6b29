// Marks each test that sent a command to the kind of server that PURSER_TEST_REDIS chose, for run-core.mjs to count.
import { Redis } from "ioredis";
import { afterAll, beforeEach } from "vitest";

// `testFleet` starts a server of its own: the chosen program, but never a cluster or one with sentinels.
const isTopology = /^redis\+(cluster|sentinel):/.test(process.env.PURSER_TEST_REDIS_URL as string);
const { sendCommand } = Redis.prototype;
let meta: { touched?: boolean } = {};

Redis.prototype.sendCommand = function (...args) {
  if (!isTopology || this.options.Connector) meta.touched = true;
  return sendCommand.apply(this, args);
};

beforeEach(({ task }) => {
  meta = task.meta;
});

afterAll(() => {
  Redis.prototype.sendCommand = sendCommand;
});
