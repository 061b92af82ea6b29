import type { ArbiterOptions } from "@purser/core";
import { type Camp, supportersOf, type Vote } from "./camps.js";
import { roleOf } from "./input.js";
import { own } from "./key.js";
import { NEWCOMER_ACCURACY } from "./weights.js";

/** What is known of the claimants from earlier cases. */
export type Records = Pick<ArbiterOptions, "standing" | "collusion">;

/** Supporters that count as one. */
export interface Voice {
  votes: Vote[];
  /** Those that would have counted apart, had their roles not been found to collude with these. */
  echoes: Vote[];
  /** The pairs of roles that made them echoes. */
  pairs: [string, string][];
}

function tiesOf({ claim, citations }: Vote): string[] {
  const ties = [`agent ${claim.agent}`, ...citations.map(({ ref }) => `ref ${ref}`)];
  if (claim.model) ties.push(`model ${claim.model}`);
  if (claim.origin) ties.push(`origin ${claim.origin}`);
  if (claim.hint) ties.push(`hint ${claim.hint}`);
  return ties;
}

/** Splits votes so that no two groups share an agent, a ref, a model, an origin or a hint, even through a third vote. */
function independentGroups(votes: readonly Vote[]): Vote[][] {
  const holders = new Map<string, Vote[]>();
  for (const vote of votes) {
    for (const tie of tiesOf(vote)) {
      const known = holders.get(tie);
      if (known) known.push(vote);
      else holders.set(tie, [vote]);
    }
  }

  const groups: Vote[][] = [];
  const waiting = new Set(votes);
  for (const first of votes) {
    if (!waiting.delete(first)) continue;
    const group = [first];
    for (const member of group) {
      for (const tie of tiesOf(member)) {
        for (const other of holders.get(tie) ?? []) if (waiting.delete(other)) group.push(other);
        // Each tie is followed once, or ten thousand claims on one model would take quadratic time.
        holders.delete(tie);
      }
    }
    groups.push(group);
  }
  return groups;
}

/**
 * A camp's independent groups, less each one that colludes with a stronger group that counts. Unlike other ties this
 * does not pass through a third: likeness is a matter of degree, and a chain of it can join a whole panel.
 */
export function voicesOf(camp: Camp, { standing, collusion }: Records): Voice[] {
  const groups = independentGroups(supportersOf(camp)).map((votes): Voice => ({ votes, echoes: [], pairs: [] }));
  if (!collusion) return groups;

  const strengthOf = ({ claim, confidence }: Vote): number =>
    confidence *
    (own(standing?.agents, roleOf(claim))?.[standing?.overlap ? "accuracy" : "weight"] ?? NEWCOMER_ACCURACY);
  const ranked = groups
    .map((group) => ({ group, strength: group.votes.reduce((most, vote) => Math.max(most, strengthOf(vote)), 0) }))
    .sort((left, right) => right.strength - left.strength);

  const voices: Voice[] = [];
  const voiceByRole = new Map<string, Voice>();
  for (const { group } of ranked) {
    const roles = new Set(group.votes.map(({ claim }) => roleOf(claim)));
    const voiceFor = ([one, other]: [string, string]): Voice | undefined =>
      (roles.has(one) && voiceByRole.get(other)) || (roles.has(other) ? voiceByRole.get(one) : undefined);
    const pair = collusion.pairs.find((flagged) => voiceFor(flagged.roles))?.roles;
    const voice = pair && voiceFor(pair);
    if (pair && voice) {
      voice.echoes.push(...group.votes);
      voice.pairs.push(pair);
      continue;
    }
    voices.push(group);
    for (const role of roles) if (!voiceByRole.has(role)) voiceByRole.set(role, group);
  }
  return voices;
}
