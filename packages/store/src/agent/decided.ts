import type { Approval, Decision, PurserError } from "@purser/core";
import { isUnopenable } from "../sealing/errors.js";
import type { Store } from "../store.js";
import { readApproval, toApproval } from "./approvals.js";

/** Each may have arguments as large as a payload. */
const READ_AT_ONCE = 10;

export interface DecidedApproval extends Approval {
  /** Null if it is sealed and cannot be opened. Its summary then says why. */
  decision: Decision | null;
  decidedAt: number;
}

/** See decided.lua. */
export const placeOf = ({ decidedAt, id }: DecidedApproval): string => `${String(decidedAt).padStart(15, "0")}.${id}`;

async function readAt(store: Store, place: string, tenant: string | undefined): Promise<DecidedApproval[]> {
  const [time, runId = "", ...rest] = place.split(".");
  const [decidedAt, id] = [Number(time), [runId, ...rest].join(".")];
  try {
    const { approval, decision } = await readApproval(store, id);
    // A sealed run says whose it is, whatever list it has been put in.
    if (!decision || approval.tenant !== (tenant ?? approval.tenant)) return [];
    return [{ ...toApproval(approval), decision, decidedAt }];
  } catch (error) {
    // Its run is being deleted, or is damaged.
    if ((error as PurserError).code === "unknown_approval") return [];
    if (!isUnopenable(error)) throw error;
    const [summary, times] = [error.message, { createdAt: decidedAt, expiresAt: decidedAt, decidedAt }];
    return [{ id, kind: "question", runId, agent: "", summary, decision: null, ...times }];
  }
}

/** The questions that have been decided or have lapsed, newest first, on every shard that is up. `after` is a place. */
export async function* listDecided(
  store: Store,
  { tenant, after }: { tenant?: string; after?: string } = {},
): AsyncGenerator<DecidedApproval> {
  for (let before = after; ; ) {
    const args = { tenant, before, count: READ_AT_ONCE };
    const found = await store.each((shard) => shard.call("listDecided", args));
    const places = found.flat().sort().reverse().slice(0, READ_AT_ONCE);
    yield* (await Promise.all(places.map((place) => readAt(store, place, tenant)))).flat();
    if (places.length < READ_AT_ONCE) return;
    before = places.at(-1);
  }
}
