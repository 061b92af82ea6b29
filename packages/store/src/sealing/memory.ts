import type { Slot } from "../memory/space.js";
import { unlessRefused } from "./errors.js";
import type { Keyring } from "./keyring.js";
import { openLasting, sealLasting } from "./lasting.js";
import type { Codecs } from "./types.js";

/** Each id as it is stored and, during a migration, the other one that its key may be under. */
function addressOf(keys: Keyring, ids: string[]): { ids: string[]; aliases?: Record<string, string> } {
  const pairs = ids.map((id) => keys.idsOf(id));
  const aliases = pairs.filter((pair): pair is [string, string] => pair.length === 2);
  return { ids: pairs.map(([id]) => id), aliases: aliases.length > 0 ? Object.fromEntries(aliases) : undefined };
}

function oneAddress(keys: Keyring, id: string): { id: string; aliases?: Record<string, string> } {
  const { ids, aliases } = addressOf(keys, [id]);
  return { id: ids[0] as string, aliases };
}

/** A record's place is ["record", its key's id, the version of a value or null for one that lost]. */
export const MEMORY = {
  readMemory: {
    seal: (keys, args) => ({ ...args, ...addressOf(keys, args.ids) }),
    open(keys, { space, ids }, reply) {
      if ("status" in reply) return reply;
      const slots = reply.slots.map(({ version, record }, index) =>
        unlessRefused<Slot<unknown>>(
          () => ({ version, record: openLasting(keys, space, ["record", ids[index], version], record) }),
          (refusal) => ({ version, refusal }),
        ),
      );
      const { done } = reply;
      return {
        ...reply,
        slots,
        done: done && { as: done.as, record: openLasting(keys, space, ["record", ids[0]], done.record) },
      };
    },
  },
  writeMemory: {
    seal(keys, args) {
      const { space, id, as, version } = args;
      const record = sealLasting(keys, space, ["record", id, as === "value" ? version + 1 : null], args.record);
      return {
        ...args,
        ...oneAddress(keys, id),
        record,
        vector: sealLasting(keys, space, ["vector", id], args.vector),
      };
    },
  },
  attachVectors: {
    seal(keys, args) {
      const { ids, aliases } = addressOf(
        keys,
        args.vectors.map(({ id }) => id),
      );
      const vectors = args.vectors.map(({ id, version, vector }, index) => ({
        id: ids[index] as string,
        version,
        vector: sealLasting(keys, args.space, ["vector", id], vector),
      }));
      return { ...args, aliases, vectors };
    },
  },
  readMemoryLog: {
    seal: (keys, args) => ({ ...args, ...oneAddress(keys, args.id) }),
    open: (keys, { space, id }, reply) =>
      "status" in reply
        ? reply
        : { ...reply, records: reply.records.map((record) => openLasting(keys, space, ["record", id], record)) },
  },
  readMemoryFeed: {
    open(keys, { space }, reply) {
      if ("status" in reply) return reply;
      const changes = reply.changes.map(({ seq, ...stored }) => {
        const id = keys.openId(stored.id);
        const open = <Value>(kind: string, value: Value): Value => openLasting(keys, space, [kind, id], value);
        return unlessRefused(
          () => ({ id, seq, record: open("record", stored.record), vector: open("vector", stored.vector) }),
          (refusal) => {
            if (refusal.code !== "tampered") throw refusal;
            // One forged entry must not stop every search. Reading it by its key says what is wrong.
            return { id, seq, record: undefined, vector: undefined };
          },
        );
      });
      return { ...reply, changes };
    },
  },
} satisfies Partial<Codecs>;
