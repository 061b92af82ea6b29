import { escapeNotices, providerTools, Rounds, toolActions } from "@purser/agents";
import {
  anySchema,
  type Context,
  type Generated,
  type GenerateOptions,
  labelSchema,
  messageSchema,
  PurserError,
  parse,
  requireJson,
  type Schema,
  settingsOf,
  settingsShape,
} from "@purser/core";
import { z } from "zod";
import { converse, type Talk } from "../handler/converse.js";
import type { Scope } from "../runtime/scope.js";
import { hashOf } from "../runtime/step.js";
import { listedTool, modelsCall } from "../tools/call-tool.js";

const generateOptions = z
  .strictObject({
    name: labelSchema.optional(),
    model: z.string().optional(),
    system: z.string().optional(),
    prompt: z.string().min(1).optional(),
    messages: z.array(messageSchema).optional(),
    output: anySchema.optional(),
    tools: z.array(z.unknown()).optional(),
    maxRounds: z.int().positive().optional(),
    toolChoice: z
      .enum(["auto", "none", "required"])
      .or(z.strictObject({ type: z.literal("tool"), toolName: z.string() }))
      .optional(),
    ...settingsShape,
  })
  .refine(({ prompt, messages }) => prompt || messages?.length, { error: "give a `prompt` or `messages`" });

export async function generate(
  ctx: Context,
  scope: Scope,
  options: GenerateOptions & { output?: Schema },
  { isQuiet }: Pick<Talk, "isQuiet"> = {},
): Promise<Generated<unknown>> {
  const { output: schema } = parse(generateOptions, options, "invalid_option", "An option of ctx.generate");
  const { model, system, prompt, maxRounds, toolChoice } = options;
  const tools = (options.tools ?? []).map((tool) => listedTool(scope, tool));
  const isChoosable =
    typeof toolChoice === "object"
      ? tools.some(({ name }) => name === toolChoice.toolName)
      : toolChoice !== "required" || tools.length > 0;
  if (!isChoosable)
    throw new PurserError(
      "invalid_option",
      "The toolChoice of ctx.generate asks for a tool that the call does not have. Add it to `tools`.",
    );
  if (!scope.isFormat1) requireJson(schema, "input", "The output of ctx.generate");
  const goesOnAsFork = scope.instance.order.fork && model === undefined && system === undefined;
  const parent = goesOnAsFork ? scope.conversations.inherited : undefined;
  const shared = tools.length > 0 || parent ? scope.rounds : undefined;
  const name = options.name && hashOf(options.name);
  const naming = name ? { name, isRepeat: scope.execution.matching.use(name) || undefined } : undefined;
  const { text, output, messages, usage, finishReason, sources } = await converse(ctx, scope, {
    model,
    settings: settingsOf(options),
    toolChoice,
    isQuiet,
    naming,
    instructions: { fixed: system },
    // A copy, since the call may be sent long after it was asked, and must be what its hold was sized for.
    earlier: structuredClone(options.messages) ?? parent?.messages ?? [],
    opening: prompt === undefined ? [] : [{ role: "user", content: scope.isFormat1 ? prompt : escapeNotices(prompt) }],
    forkOf: parent?.frame,
    actions: toolActions(ctx, scope.fleet, tools, modelsCall(scope)),
    providerTools: providerTools(scope.fleet, tools),
    schemas: schema ? [schema] : [],
    rounds: maxRounds === undefined ? shared : new Rounds(maxRounds),
  });
  return { text, output, messages, usage, finishReason, ...(sources && { sources }) };
}
