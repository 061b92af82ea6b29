import type { Access, Tool } from "@purser/core";
import { type Link, linksInto, pathsTo } from "./links.js";
import { castsOf, type Roster } from "./reach.js";

export interface Source {
  role: string;
  tool: string;
  /** To the role with the effect; empty if that is this role. */
  path: Link[];
  /** How many more sources of this kind lead there. */
  others: number;
}

/** A tool that acts on the world unasked, in a role that both untrusted content and private data can get to. */
export interface Leak {
  /** A provider runs its own tools within a call, so approval of those is `impossible`. */
  effect: { role: string; tool: string; approval: "none" | "conditional" | "impossible" };
  untrusted: Source;
  private: Source;
}

type Candidate = Omit<Source, "others">;

/** What gets to one role in one kind of run, nearest first. */
interface Meeting {
  untrusted: Candidate[];
  private: Candidate[];
}

/** An approval function may let any call through, and a small call can carry a secret as well as a large one. */
function actsUnasked({ access, approval }: Tool): boolean {
  return Boolean(access?.includes("external-effect")) && approval !== true;
}

function sourcesOf(access: Access, roster: Roster, paths: Map<string, Link[]>): Candidate[] {
  return [...paths].flatMap(([role, path]) =>
    (roster.get(role)?.tools ?? [])
      .filter((tool) => tool.access?.includes(access))
      .map(({ name }) => ({ role, tool: name, path })),
  );
}

function lengthOf(meeting: Meeting): number {
  return (meeting.untrusted[0]?.path.length ?? Infinity) + (meeting.private[0]?.path.length ?? Infinity);
}

function nearestSources(meetings: Meeting[]): Omit<Leak, "effect"> | undefined {
  const joined = meetings.filter((meeting) => lengthOf(meeting) < Infinity);
  const [shortest] = joined.toSorted((one, other) => lengthOf(one) - lengthOf(other));
  const [untrusted, secret] = [shortest?.untrusted[0], shortest?.private[0]];
  if (!untrusted || !secret) return undefined;
  const others = (kind: keyof Meeting): number =>
    new Set(joined.flatMap((meeting) => meeting[kind].map(({ role, tool }) => `${role} ${tool}`))).size - 1;
  return {
    untrusted: { ...untrusted, others: others("untrusted") },
    private: { ...secret, others: others("private") },
  };
}

/** At most one for each tool of each role, since one approval closes every way to it. */
export function findLeaks(roster: Roster): Leak[] {
  // A delegate does not join roles that never share a run, unless it has a memory or a cache.
  const runs = castsOf(roster).map(linksInto);
  return [...roster.values()].flatMap(({ role, tools }) => {
    const outlets = tools.filter(actsUnasked);
    if (outlets.length === 0) return [];
    const meetings = runs.map((run): Meeting => {
      const paths = pathsTo(role, run, runs, roster);
      return {
        untrusted: sourcesOf("untrusted-content", roster, paths),
        private: sourcesOf("private-data", roster, paths),
      };
    });
    const sources = nearestSources(meetings);
    if (!sources) return [];
    return outlets.map(
      ({ name, approval, provider }): Leak => ({
        effect: { role, tool: name, approval: provider ? "impossible" : approval ? "conditional" : "none" },
        ...sources,
      }),
    );
  });
}
