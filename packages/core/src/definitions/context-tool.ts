import type { z } from "zod";
import { PurserError } from "../errors.js";
import type { Context } from "../run/context.js";
import type { In, Out, Schema } from "../schemas/foreign.js";
import { defineTool, type Tool, type ToolOptions } from "./tool.js";

interface ContextToolOptions<Input extends Schema, Result>
  extends Pick<ToolOptions<Input, Result>, "name" | "description" | "input" | "polling" | "access" | "effect"> {
  /** It runs again at every replay, as a handler does, so all its I/O must go through `ctx`. */
  perform(ctx: Context, args: Out<Input>): Result | PromiseLike<Result>;
}

/**
 * A tool that the calling agent performs itself, in as many steps as it needs. A repeat of a call is performed again.
 * `effect` (default: `idempotent`) and `access` (default: none) only describe it.
 */
export function contextTool<Input extends Schema = z.ZodUnknown, Result = unknown>({
  perform,
  ...options
}: ContextToolOptions<Input, Result>): Tool<In<Input>, Result> {
  const run = (): never => {
    throw new PurserError("not_allowed", `Only an agent can perform "${options.name}". Pass it to ctx.call.`);
  };
  const stand = defineTool<Input, Result>({ effect: "idempotent", access: [], ...options, repeatable: true, run });
  return { ...stand, perform };
}
