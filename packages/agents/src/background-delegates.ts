import type { Agent, Child, Context } from "@purser/core";
import { type Action, delegateAction, taskFor } from "./actions.js";
import { backgroundOf, type Work } from "./background.js";
import { insideOf } from "./inside.js";

/** A delegate that its caller's model need not wait for. */
export function backgroundDelegate(ctx: Context, agent: Agent, onAnswer?: (child: Child<unknown>) => void): Action {
  const { spec } = delegateAction(ctx, agent);
  async function begin(input: unknown): Promise<Work> {
    const child = await ctx.spawn(agent, input);
    const result = child.result().then((answer) => {
      onAnswer?.(child);
      return answer;
    });
    return { id: child.id, result, stop: child.cancel, usage: () => insideOf(ctx).usageOf(child) };
  }
  return {
    spec: {
      ...spec,
      description: `${spec.description} It works in the background: its answer comes later, in a notice.`,
    },
    perform: async (args) => ({
      result: await backgroundOf(ctx).start(() => begin(taskFor(agent).read(args))),
      essence: "started",
    }),
  };
}
