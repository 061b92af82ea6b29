import { type Agent, AgentFailedError, type Claim, type Context, PANEL_TOOL_NAME } from "@purser/core";
import { type Action, taskFor } from "./actions.js";
import { endsTheLoop } from "./failures.js";

/** One tool that puts a task to all of an agent's delegates. Its result is the verdict, and never the claims. */
export function panelAction(ctx: Context, { arbiter }: Agent, panel: Agent[]): Action {
  const { schema, read } = taskFor(panel[0] as Agent);
  const members = panel.map(({ role, description }) => (description ? `${role} (${description})` : role)).join(", ");
  const description = `Put one question to all of: ${members}. You get one verdict, settled by their evidence.`;
  return {
    spec: { name: PANEL_TOOL_NAME, description, inputSchema: schema },
    async perform(args) {
      const input = read(args);
      const answers = await Promise.allSettled(panel.map((member) => ctx.delegate(member, input)));
      const claims = answers.flatMap((answer) => (answer.status === "fulfilled" ? (answer.value as Claim) : []));
      const failures = answers.flatMap((answer) => (answer.status === "rejected" ? answer.reason : []));
      const refusal = failures.find((error) => !(error instanceof AgentFailedError) || endsTheLoop(error));
      if (refusal) throw refusal;
      // A failed child's error carries its partial result, which is a claim that nothing has weighed.
      if (claims.length === 0)
        throw new Error(`No delegate answered (${failures.map(({ stopReason }) => stopReason).join(", ")}).`);

      const question = typeof input === "string" ? input : JSON.stringify(input);
      const options = { question, ...(typeof arbiter === "object" && arbiter) };
      const { outcome, leader, reason, refs } = await ctx.arbitrate(claims as Claim<string>[], options);
      const answered = `${claims.length} of ${panel.length}`;
      return { result: { outcome, ...(outcome === "decided" && { conclusion: leader, refs }), reason, answered } };
    },
  };
}
