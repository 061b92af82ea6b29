import { compareReplay, recordRun, startReplay } from "@purser/control";
import type { ModelRequest, Run } from "purser";
import { type ScriptedReply, scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { collect } from "../support/eventually.js";
import type { Rig } from "../support/rig.js";

type Line = string | ScriptedReply | ((request: ModelRequest) => unknown);

export const call = (name: string, args: object = {}): ScriptedReply => ({ toolCalls: [{ name, args }] });
export const together = (...replies: ScriptedReply[]): ScriptedReply => ({
  toolCalls: replies.flatMap(({ toolCalls = [] }) => toolCalls),
});

/** A model that says these in turn, and then the last again. It goes by the conversation, so a repeated call gets the same. */
export function says(...lines: Line[]) {
  return scriptedModel(async (request) => {
    const line = lines[request.messages.filter(({ role }) => role === "assistant").length] ?? lines.at(-1);
    const reply = typeof line === "function" ? await line(request) : line;
    return (typeof reply === "string" ? { text: reply } : reply) as ScriptedReply;
  });
}

export const entries = (models: object) =>
  Object.fromEntries(Object.entries(models).map(([name, model]) => [name, { model }]));

export const resultsIn = ({ messages }: ModelRequest) =>
  messages.flatMap(({ role, content }) => (role === "tool" ? content : [])).map(({ result }) => result as never);

export const noticesIn = ({ messages }: ModelRequest): string[] =>
  messages.flatMap(({ role, content }) =>
    role === "user" && typeof content === "string" && content.startsWith("<runtime_notice>") ? content : [],
  );

export const dataOf = (notice: string) =>
  JSON.parse(/<tool_data type="json">\n(.*)\n<\/tool_data>/s.exec(notice)?.[1] ?? "null");

export const eventsOf = async (run: Run, type: string) =>
  (await collect(run.events())).filter((event) => event.type === type);

export async function expectSameReplay(rig: Rig, run: Run): Promise<void> {
  const recording = await recordRun(rig.store, run.id);
  const replay = await startReplay(rig.store, recording);
  expect((await replay.result()).output).toEqual((await run.result()).output);
  expect(await compareReplay(rig.store, recording, replay)).toBeUndefined();
}
