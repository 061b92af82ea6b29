export { type ScriptedModel, type ScriptedReply, scriptedModel, type TestFleet, testFleet } from "@purser/testing";
