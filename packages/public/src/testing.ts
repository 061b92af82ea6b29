export {
  type ScriptedModel,
  type ScriptedReply,
  scriptedEmbedder,
  scriptedModel,
  type TestFleet,
  testFleet,
} from "@purser/testing";
