// A person may approve a call with other arguments. A tool never runs with a value that nobody wrote or saw.
import { type Decision, digest, messageOf, PurserError } from "@purser/core";
import type { Outcome } from "@purser/store/agent/steps";
import { check } from "../handler/check.js";
import type { Scope } from "../runtime/scope.js";
import type { Question } from "../runtime/step.js";
import { approvalOf, approvedArguments, type Gated, pinOf } from "./approval.js";

type Arguments = Pick<Gated, "json" | "parsed">;

/** It leaves room for JSON's escapes within a summary's 2,000 characters. */
const MAX_PROBLEM_LENGTH = 280;

/** The arguments that a person approved a call with, in place of those that they were shown. */
export function editIn(outcome: Outcome): unknown {
  if (outcome.error) return undefined;
  const { approved, args } = Object(outcome.value) as Decision;
  return approved ? args : undefined;
}

/** Whether `made` is `given`, with at most some fields added, as defaults are. */
function keeps(given: unknown, made: unknown): boolean {
  if (typeof given !== "object" || given === null || typeof made !== "object" || made === null) return given === made;
  if (Array.isArray(given) ? !Array.isArray(made) || made.length !== given.length : Array.isArray(made)) return false;
  return Object.entries(given).every(([key, item]) => keeps(item, Reflect.get(made, key)));
}

/** With a `summary`, the person must be asked again: about `args` if there are any, and otherwise as before. */
async function review(scope: Scope, { tool }: Gated, edit: unknown): Promise<{ args?: Arguments; summary?: string }> {
  const json = JSON.stringify(edit);
  let parsed: unknown;
  try {
    parsed = await check(scope, [tool.input], scope.files.withData(JSON.parse(json)), "invalid_input", "The edit");
  } catch (error) {
    if (error instanceof PurserError && error.code !== "invalid_input") throw error;
    const problem = messageOf(error).slice(0, MAX_PROBLEM_LENGTH).toWellFormed();
    return { summary: `The call of ${tool.name} was not made, and its arguments are as they were. ${problem}` };
  }
  const made = pinOf(scope, parsed, edit).args;
  if (keeps(edit, made)) return { args: { json: JSON.stringify(made), parsed } };
  return {
    args: { json, parsed },
    summary: `The schema of ${tool.name} changed the edited arguments, so the call was not made. Make it with these?`,
  };
}

interface Editing {
  /** Without arguments, the call is refused as outdated. */
  callWith(args: Arguments | undefined): Question;
  timeoutMs?: number;
}

/** A call that is ready to be made. */
export interface Making {
  question: Question;
  /** Of the call's first try, if that has been made. */
  outcome?: Outcome;
  /** The arguments, if they are not the caller's. They come from the journal, so a model may be told of them. */
  edited?: unknown;
}

/** Goes on from a decision that has an edit, and asks again until there are arguments to call the tool with. */
export async function followEdits(scope: Scope, call: Gated, first: Outcome, editing: Editing): Promise<Making> {
  const { callWith, timeoutMs } = editing;
  const shownIn = (decided: Outcome): unknown => (decided.error ? undefined : Object(decided.pin).args);
  let [shown, outcome] = [call, first];
  for (let edit = editIn(outcome); edit !== undefined; edit = editIn(outcome)) {
    const { args, summary } = await review(scope, call, edit);
    shown = { ...shown, ...args };
    const making = callWith(summary === undefined ? args : undefined);
    const asking = {
      ...approvalOf(scope, shown, { summary, timeoutMs }, undefined),
      fingerprint: [call.json && JSON.parse(call.json)],
    };
    let question: Question = summary === undefined ? making : asking;
    // What came of an edit was fixed when it was first reviewed, whatever the schema is now.
    outcome = await scope.execution.attempt(question, (recorded) => {
      question = recorded === making.label ? making : asking;
      return question;
    });
    if (question === making) return { question, outcome, edited: edit };
  }
  const question = callWith(approvedArguments(scope, shown, outcome));
  return { question, edited: digest([shownIn(outcome)]) === digest([shownIn(first)]) ? undefined : shownIn(outcome) };
}
