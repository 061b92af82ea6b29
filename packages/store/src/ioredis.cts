// See bullmq.cts.
import ioredis = require("ioredis");

export = ioredis;
