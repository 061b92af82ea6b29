import { type Message, type Part, type Task, TaskState } from "@a2a-js/sdk";
import { quoteNumbers, tryParse } from "@purser/core";
import { z } from "zod";
import { combine, jsonIn } from "../parts.js";

/** All that is journalled of a remote's reply. A person who settles an interrupted send gives one. */
export const progressSchema = z.strictObject({
  state: z.enum(["working", "completed", "failed", "canceled", "rejected", "input-required", "auth-required"]),
  taskId: z.string().optional(),
  /** What a completed task made: its texts and its data, in order. */
  values: z.array(z.unknown()).optional(),
  /** What the remote said of any other ending. */
  reason: z.string().optional(),
});

export type Progress = z.output<typeof progressSchema>;

const STATES: Partial<Record<TaskState, Progress["state"]>> = {
  [TaskState.TASK_STATE_SUBMITTED]: "working",
  [TaskState.TASK_STATE_WORKING]: "working",
  [TaskState.TASK_STATE_COMPLETED]: "completed",
  [TaskState.TASK_STATE_FAILED]: "failed",
  [TaskState.TASK_STATE_CANCELED]: "canceled",
  [TaskState.TASK_STATE_REJECTED]: "rejected",
  [TaskState.TASK_STATE_INPUT_REQUIRED]: "input-required",
  [TaskState.TASK_STATE_AUTH_REQUIRED]: "auth-required",
};

export function isOpen({ state }: Progress): boolean {
  return state === "working" || state.endsWith("-required");
}

function contentOf({ content, mediaType }: Part): unknown {
  if (content?.$case === "raw") return `[${mediaType || "a file"}, ${content.value.length} bytes, not shown]`;
  return content?.value ?? null;
}

/** The text parts of one artifact are the chunks that it was streamed in. */
function valuesOf({ parts }: { parts: Part[] }): unknown[] {
  const values = parts.map(contentOf);
  return parts.every(({ content }) => content?.$case === "text") ? [values.join("")] : values;
}

export function progressOf(reply: Message | Task, quote: (text: string) => string): Progress {
  if ("messageId" in reply) return { state: "completed", values: reply.parts.map(contentOf) };
  const { id: taskId, status, artifacts } = reply;
  const state = status && STATES[status.state];
  if (!state || !taskId) throw new Error("its task has no id, or no known state");
  if (state === "working") return { state, taskId };
  const said = status.message?.parts.map(contentOf) ?? [];
  if (state === "completed") return { state, taskId, values: artifacts[0] ? artifacts.flatMap(valuesOf) : said };
  return { state, taskId, reason: quote(said.filter((value) => typeof value === "string").join(" ")) };
}

/** The whole answer; or, if only that fits the schema, its data without the words around it, or the JSON in its text. */
export function outputOf({ values = [] }: Progress, schema: z.ZodType | undefined): unknown {
  const whole = combine(values);
  if (!schema || !tryParse(schema, whole).issues) return whole;
  if (typeof whole === "string") return jsonIn(whole, (json) => JSON.parse(quoteNumbers(json)));
  return combine(values.filter((value) => typeof value !== "string"));
}
