import { type Agent, accessOf, roleOf, type Tool } from "@purser/core";
import { closure, largestClosures, type Roster } from "./reach.js";

/** One way for what a role knows to get to another. */
export interface Link {
  from: string;
  to: string;
  via: "task" | "result" | "handoff" | "thread" | "message" | "reply" | "board" | "memory" | "reuse";
  /** The name of the memory. */
  memory?: string;
}

const EVERY_KEY = [""];

function taskLinks(cast: Roster, { role, delegates, handoffs }: Agent): Link[] {
  const children = delegates.map(roleOf);
  // Whoever takes over from a delegate answers in its place.
  const answerers = closure(cast, children, (agent) => agent.handoffs);
  return [
    ...children.map((to): Link => ({ from: role, to, via: "task" })),
    ...[...answerers].map((from): Link => ({ from, to: role, via: "result" })),
    ...handoffs.map((target): Link => ({ from: role, to: roleOf(target), via: "handoff" })),
  ];
}

/** Whoever answers the client writes in the run's thread, and a model that answers a later run is shown all of it. */
function threadLinks(cast: Roster): Link[] {
  return largestClosures(cast, ({ handoffs }) => handoffs).flatMap((answerers) =>
    [...answerers]
      .filter((to) => !cast.get(to)?.run)
      .flatMap((to) => [...answerers].filter((from) => from !== to).map((from): Link => ({ from, to, via: "thread" }))),
  );
}

function maySend({ recipients }: Agent, { role }: Agent): boolean {
  return recipients?.some((recipient) => roleOf(recipient) === role) ?? true;
}

function sharesKeys(writer: Agent, reader: Agent): boolean {
  const written = writer.board?.write ?? EVERY_KEY;
  // A refused write gives back the current entry, so whatever a role may write it can read.
  const read = [...(reader.board?.read ?? EVERY_KEY), ...(reader.board?.write ?? EVERY_KEY)];
  return written.some((one) => read.some((other) => one.startsWith(other) || other.startsWith(one)));
}

function peerChannel(from: Agent, to: Agent): Link["via"] | undefined {
  // Code has both channels, and a model only those that its tools give it.
  const bothHave = (channel: Tool["channel"]): boolean =>
    [from, to].every(({ run, tools }) => run || tools.some((tool) => tool.channel === channel));
  if (bothHave("messages") && maySend(from, to)) return "message";
  if (bothHave("messages") && maySend(to, from)) return "reply";
  return bothHave("board") && sharesKeys(from, to) ? "board" : undefined;
}

/** The links between the roles of one run, by the role that they lead to. */
export function linksInto(cast: Roster): Map<string, Link[]> {
  const agents = [...cast.values()];
  const into = new Map(agents.map(({ role }): [string, Link[]] => [role, []]));
  const links = [...agents.flatMap((agent) => taskLinks(cast, agent)), ...threadLinks(cast)];
  for (const link of links) into.get(link.to)?.push(link);
  for (const from of agents) {
    for (const to of agents) {
      const via = from === to ? undefined : peerChannel(from, to);
      if (via) into.get(to.role)?.push({ from: from.role, to: to.role, via });
    }
  }
  return into;
}

/** The links to a role that outlast a run, and so join roles that never share one. */
function lastingLinksInto(roster: Roster, reader: Agent): Link[] {
  const to = reader.role;
  const { read } = accessOf(reader);
  const remembered = [...roster.values()].flatMap((writer) =>
    accessOf(writer)
      .write.filter((memory) => read.includes(memory))
      .map(({ name }): Link => ({ from: writer.role, to, via: "memory", memory: name })),
  );
  return reader.reuse ? [...remembered, { from: to, to, via: "reuse" }] : remembered;
}

/** The links within one kind of run. */
type RunLinks = ReadonlyMap<string, Link[]>;

/** A shortest path to `role`, in that kind of run, from each role that has one, nearest first. Its own is empty. */
export function pathsTo(role: string, run: RunLinks, runs: readonly RunLinks[], roster: Roster): Map<string, Link[]> {
  const paths = new Map<string, Link[]>();
  const visited = new Map(runs.map((links) => [links, new Set<string>()]));
  const queue: { reached: string; links: RunLinks; path: Link[] }[] = [];
  function visit(reached: string, links: RunLinks, path: Link[]): void {
    if (!links.has(reached) || visited.get(links)?.has(reached)) return;
    visited.get(links)?.add(reached);
    queue.push({ reached, links, path });
    if (!paths.has(reached)) paths.set(reached, path);
  }
  visit(role, run, []);
  for (const { reached, links, path } of queue) {
    for (const link of links.get(reached) ?? []) visit(link.from, links, [link, ...path]);
    for (const link of lastingLinksInto(roster, roster.get(reached) as Agent))
      for (const other of runs) visit(link.from, other, [link, ...path]);
  }
  return paths;
}
