export { scriptedEmbedder } from "./scripted-embedder.js";
export { type ScriptedModel, type ScriptedReply, scriptedModel } from "./scripted-model.js";
export { startTestFleet, type TestFleet, testFleet } from "./test-fleet.js";
