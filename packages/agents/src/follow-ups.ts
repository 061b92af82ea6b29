import { type Agent, type Child, type Context, FOLLOW_UP_TOOL_NAME, parse } from "@purser/core";
import { z } from "zod";
import { type Action, delegateAction, taskFor } from "./actions.js";
import { backgroundDelegate } from "./background-delegates.js";
import { shapeOf } from "./shape.js";

const request = z.object({
  agent: z.string().describe("The `agent` that came with its answer."),
  message: z.string().min(1),
});

const description =
  "Say more to an agent that has answered. It remembers its task and all that it found, so prefer this where that helps. " +
  "For an independent opinion, start a new one.";

/** Delegates whose answers say who gave them, and the tool that continues one. */
export function continuableActions(ctx: Context, delegates: Agent[], inBackground: string[]): Action[] {
  const answered = new Map<string, Child<unknown>>();

  async function hear(starting: Promise<Child<unknown>>): ReturnType<Action["perform"]> {
    const child = await starting;
    const answer = (await child.result()) ?? null;
    answered.set(child.id, child);
    return { result: { agent: child.id, answer }, essence: answer };
  }

  const starts = delegates.map((agent): Action => {
    if (inBackground.includes(agent.role))
      return backgroundDelegate(ctx, agent, (child) => answered.set(child.id, child));
    const plain = delegateAction(ctx, agent);
    return agent.run ? plain : { ...plain, perform: (args) => hear(ctx.spawn(agent, taskFor(agent).read(args))) };
  });
  const followUp: Action = {
    spec: { name: FOLLOW_UP_TOOL_NAME, description, inputSchema: shapeOf(request).schema },
    async perform(args) {
      const { agent, message } = parse(request, args, "invalid_input", "The follow-up");
      const child = answered.get(agent);
      if (child) return hear(child.followUp(message));
      throw new Error(
        `No agent "${agent}" has answered you. These have: ${[...answered.keys()].join(", ") || "none"}.`,
      );
    },
  };
  return [...starts, followUp];
}
