export { traceChat, traceEmbeddings, traceTool } from "./calls.js";
export { emitEndedSpans } from "./ended.js";
export { enableTracing, idGenerator, isTracing } from "./tracer.js";
