import {
  answerSchema,
  forkBrief,
  forkSetup,
  format1,
  type Instructions,
  type Loop,
  type LoopResult,
  paragraphs,
  readerAction,
  runLoop,
  setupOf,
  specsOf,
} from "@purser/agents";
import {
  type Agent,
  type Context,
  isFile,
  type Message,
  type ModelSettings,
  type ProviderToolSpec,
  PurserError,
  READER_TOOL_NAME,
  type StoredMessage,
  settingsOf,
} from "@purser/core";
import { loopModel } from "../model/loop-model.js";
import { announce, type Scope } from "../runtime/scope.js";
import type { Naming } from "../runtime/step.js";
import { checkAnswer } from "./check.js";
import type { Frame } from "./conversations.js";
import { driftWatch } from "./drift.js";

export interface Talk
  extends Pick<Loop, "actions" | "toolChoice" | "schemas" | "rounds" | "onRemark" | "onToolMessage" | "afterStop"> {
  model?: string;
  /** The call's own, which are nearer than the agent's. */
  settings?: ModelSettings;
  providerTools: ProviderToolSpec[];
  naming?: Naming;
  /** Its replies are not published as events. */
  isQuiet?: boolean;
  instructions: Instructions;
  earlier: readonly Message[];
  /** The task. */
  opening: Message[];
  /** The parent's frame, if this is to go on as its fork. */
  forkOf?: Frame;
  onCompacted?(entry: StoredMessage): void;
}

type Plan = Pick<Loop, "actions" | "shared"> & { frame: Frame; opening: Message[] };

/** The name of the model that a call is for. */
export function modelOf({ role, model: own }: Agent, model = own): string {
  if (model !== undefined) return model;
  throw new PurserError("unknown_model", `Agent "${role}" has no model. Name one in the agent or in the call.`);
}

function ownPlan(
  { agent }: Scope,
  { model: given, settings = {}, isQuiet, instructions, actions, providerTools, schemas, opening }: Talk,
): Plan {
  const model = modelOf(agent, given);
  const setup = setupOf(instructions, specsOf(actions), providerTools, answerSchema(schemas));
  return { frame: { model, ...settingsOf(isQuiet ? {} : agent, settings), setup }, actions, opening };
}

/** All that is the fork's own goes in one last message, after the bytes that it shares with its siblings. */
function forkPlan(ctx: Context, { instance, conversations, isFormat1 }: Scope, talk: Talk, parent: Frame): Plan {
  const hasReader = talk.actions.some(({ spec }) => spec.name === READER_TOOL_NAME);
  const actions = hasReader ? talk.actions : [...talk.actions, readerAction(ctx)];
  const outputSchema = answerSchema(talk.schemas);
  const setup = forkSetup(parent.setup, talk.providerTools, outputSchema);
  const frame = { model: parent.model, ...settingsOf(parent, talk.settings ?? {}), setup };
  if (instance.order.followUp !== undefined) return { frame, actions, opening: talk.opening };

  const instructions = paragraphs(talk.instructions.fixed, talk.instructions.varying);
  const stated = isFormat1 ? format1.answerSchema(talk.schemas) : outputSchema;
  const brief = forkBrief({ parent: parent.setup, actions, outputSchema: stated, instructions });
  const parts = talk.opening.flatMap(({ content }): { type: string; text?: string }[] =>
    typeof content === "string" ? [{ type: "text", text: content }] : content,
  );
  const task = paragraphs(...parts.map((part) => part.text));
  const text = paragraphs(brief, task && `Your task:\n${task}`);
  const files = parts.filter(isFile);
  const opening: Message[] = [{ role: "user", content: files.length > 0 ? [...files, { type: "text", text }] : text }];
  const shared = talk.earlier === conversations.inherited?.messages ? talk.earlier.length : undefined;
  return { frame, actions, opening, shared };
}

/** Runs a model's loop for an instance. What it `added` begins with its opening. */
export async function converse(ctx: Context, scope: Scope, talk: Talk): Promise<LoopResult> {
  const { conversations } = scope;
  const { frame, opening, ...plan } = talk.forkOf ? forkPlan(ctx, scope, talk, talk.forkOf) : ownPlan(scope, talk);
  const messages = [...talk.earlier, ...opening];
  conversations.begin(messages);
  const result = await runLoop({
    ...talk,
    ...plan,
    ctx,
    messages,
    companions: plan.actions.length > 0 ? [driftWatch(ctx, scope)] : [],
    model: loopModel(scope, frame.model, frame, talk),
    check: (...args) => checkAnswer(scope, ...args),
    isFormat1: scope.isFormat1,
    setup: frame.setup,
    onMessage: (message, all) => conversations.advance(frame, message, all),
    onCompaction({ messages: compacted, replaced, ref }) {
      announce(scope, { type: "compaction", messages: replaced, ref });
      talk.onCompacted?.({ compacted });
    },
  });
  return { ...result, added: [...opening, ...result.added] };
}
