// Opens what readers are given of a run, other than its envelopes and journals.
import type { StoredApproval } from "../agent/approvals.js";
import type { RunRecord } from "../run/runs.js";
import { defined, openAnswer, openDecision, openSteer } from "./envelopes.js";
import { demand, TAMPERED, UNKNOWN_KEY, unlessRefused } from "./errors.js";
import { FIRST_TASK, type RunSeal } from "./run-seal.js";
import { isFigures, scriptError, scriptText } from "./script-words.js";

/** Why an instance is parked. */
export function openNote(seal: RunSeal, stored: unknown): string {
  if (stored === UNKNOWN_KEY) return stored;
  return unlessRefused(
    () => seal.open<string>(stored, "note").value,
    ({ message }) => message,
  );
}

/** Its figures need no key. One whose tenant is in doubt is shown as having none, so no tenant's token reaches it. */
export function openRun(seal: RunSeal, { seal: token, ...stored }: RunRecord): RunRecord {
  const { answer, isDamaged, waitingFor } = stored;
  const names = (): Partial<RunRecord> => ({
    thread: seal.charter({ seal: token, tenant: stored.tenant }).threadName,
    waitingFor: waitingFor?.map((name) => seal.keys.openName(name)),
  });
  if (answer && !isDamaged)
    return defined({ ...stored, ...names(), answer: openAnswer(seal, answer as never, FIRST_TASK).payload });
  const failure = answer && {
    ok: false,
    stopReason: "failed",
    error: scriptError(seal.keys, Object(Object(answer).error)),
  };
  // A process with no key takes all that Redis says on trust.
  const tenant = seal.keys.ids.length === 0 ? stored.tenant : undefined;
  const doubted = (): Partial<RunRecord> => ({ tenant, thread: undefined, waitingFor: undefined });
  return defined({ ...stored, ...unlessRefused(names, doubted), answer: failure as RunRecord["answer"] });
}

/** Its details' place is ["question" or "event", agent, step, what the step asked, the kind of a question]. */
export function openApproval(seal: RunSeal, { seal: token, ...stored }: StoredApproval): StoredApproval {
  const { id, kind, agent, tenant, details, doubt, resultSchema } = stored;
  seal.charter({ seal: token, tenant });
  if (kind === "budget") {
    const { dimension, ...figures } = Object(details?.budget);
    demand(isFigures(figures), "A stored question");
    return {
      ...stored,
      details: { budget: { dimension: scriptText(seal.keys, dimension), ...figures } },
      doubt: undefined,
    };
  }
  const step = Number(id.split(".")[2]);
  const expected =
    kind === "unknown_outcome" ? ["event", agent, step] : ["question", agent, step, undefined, kind ?? ""];
  const { value, place } = seal.open<StoredApproval["details"]>(details, ...expected);
  demand(doubt === undefined || kind === "unknown_outcome", "A stored question");
  return defined({
    ...stored,
    details: value,
    asked: String(place[3]),
    doubt: typeof doubt === "string" ? scriptText(seal.keys, doubt) : seal.value(doubt, "doubt", agent, step),
    resultSchema: seal.value(resultSchema, "schema", agent, step),
  });
}

/** A question that cannot be opened is still listed, though it cannot be answered. */
export function listedApproval(seal: () => RunSeal | undefined, stored: StoredApproval): StoredApproval {
  const { id, kind, runId, agent, createdAt, expiresAt } = stored;
  const open = (own = seal()): StoredApproval => (own ? openApproval(own, stored) : stored);
  return unlessRefused(open, ({ code }) => {
    const summary = `This question cannot be shown. ${code === "tampered" ? TAMPERED : UNKNOWN_KEY}`;
    return { id, kind, runId, agent, createdAt, expiresAt, details: { summary } };
  });
}

type Event = Record<string, unknown>;

/** The events that scripts write, each with the fields that it has opened. The others hold ids and figures. */
const OF_SCRIPTS: Record<string, (seal: RunSeal, event: Event, agent: string) => Event> = {
  text: (seal, { callId, text, isDelta }, agent) => ({
    text: seal.openText(text, [agent, Number(String(callId).split(".")[1])], isDelta ? undefined : 0),
  }),
  approval: (seal, { approval }) => ({ approval: openApproval(seal, Object(approval)) }),
  decision: (seal, { id, decision }) => ({ decision: openDecision(seal, decision, true, String(id)).value }),
  message: (seal, { message }) => ({ message: openSteer(seal, message).value }),
  parked: (seal, { note }) => ({ note: openNote(seal, note) }),
  warning: ({ keys }, { message }) => ({ message: scriptText(keys, message) }),
  waiting: ({ keys }, { name }) => ({ name: keys.openName(name) }),
  blocked: ({ keys }, { lease }) => (lease === undefined ? {} : { lease: keys.openName(lease) }),
  emit: ({ keys }, { name }) => ({ name: keys.openName(name) }),
};
const BARE = [
  "handoff",
  "text_reset",
  "message_used",
  "message_too_late",
  "reply_stopped",
  "extended",
  "agent_end",
  "end",
];

export function openEvent(seal: RunSeal, agent: string, json: string): Event {
  const event: Event = Object(JSON.parse(json));
  if ("$" in event) return seal.open<Event>(event, "event", agent).value;
  const type = String(event.type);
  demand(BARE.includes(type) || Object.hasOwn(OF_SCRIPTS, type), "A stored event");
  return { ...event, ...OF_SCRIPTS[type]?.(seal, event, agent) };
}
