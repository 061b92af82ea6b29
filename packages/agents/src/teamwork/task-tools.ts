import { contextTool, type Tool } from "@purser/core";
import { z } from "zod";
import { taskList } from "./task-list.js";

export const TASK_TOOLS: Tool[] = [
  contextTool({
    name: "add_tasks",
    description:
      "Add tasks to the list that this run's agents share. Make each self-contained: whoever claims it sees nothing else.",
    input: z.object({ tasks: z.array(z.string().min(1)).min(1) }),
    perform: async (ctx, { tasks }) => ({ ids: await taskList(ctx).add(tasks) }),
  }),
  contextTool({
    name: "list_tasks",
    description: "List the shared tasks, with who has each and the results of those that are done.",
    input: z.object({ state: z.enum(["open", "claimed", "done"]).optional().describe("Default: all.") }),
    effect: "read",
    perform: async (ctx, { state }) => (await taskList(ctx).list()).filter((task) => !state || task.state === state),
  }),
  contextTool({
    name: "claim_task",
    description:
      "Take an open task from the shared list, so that nobody else does it. Do it, and then call finish_task.",
    input: z.object({ id: z.int().optional().describe("Default: the first that is open.") }),
    async perform(ctx, { id }) {
      const claimed = await taskList(ctx).claim(id);
      if (claimed) return { claimed: true, id: claimed.id, task: claimed.task, addedBy: claimed.addedBy };
      return { claimed: false, note: id === undefined ? "No task is open." : `Task ${id} is not open.` };
    },
  }),
  contextTool({
    name: "finish_task",
    description:
      "Mark a task that you have claimed as done. One that you leave unfinished goes back to the list when you end.",
    input: z.object({ id: z.int(), result: z.string() }),
    async perform(ctx, { id, result }) {
      await taskList(ctx).finish(id, result);
      return { finished: id };
    },
  }),
];
