// To `import` CommonJS, Node first scans its source for names. For BullMQ and ioredis that costs more than loading them.
import bullmq = require("bullmq");

export = bullmq;
