/** What a primary says of itself. */
export interface ServerFacts {
  runId: string;
  hasAof: boolean;
  /** Whether each write is on disk before it is acknowledged. Absent if the server will not say. */
  syncs?: boolean;
  /** Its replication id, and that of the primary which it took over from. */
  line: string;
  previousLine: string;
  offset: number;
  /** How far each replica that is online has got. A frozen one is among them. */
  replicaOffsets: number[];
}

/** See replicas.lua. */
export interface ReplicaCount {
  replicas: number;
  countedOn: string;
  countFrom: number;
}

/** Any replica may be promoted, so the count is all that the fleet is known to have. */
export function recount(stored: ReplicaCount, facts: ServerFacts): ReplicaCount {
  const isSamePrimary = stored.countedOn === facts.line;
  // The promoted one was among those counted. A primary that was restarted or cut off may have been replaced meanwhile.
  const isPromoted = !isSamePrimary && stored.countedOn === facts.previousLine;
  const kept = isPromoted && facts.syncs ? stored.replicas - 1 : stored.replicas;
  const countFrom = isSamePrimary ? stored.countFrom : 0;
  const following = facts.replicaOffsets.filter((offset) => offset >= countFrom).length;
  return { replicas: Math.max(kept, following), countedOn: facts.line, countFrom };
}

const HARM = "so a crash could lose the record of a call, and the call would be made again";
const SETTINGS = "appendonly yes, appendfsync always and no-appendfsync-on-rewrite no";
const WAYS_OUT = "Or give it a replica. To accept the risk, add ?durability=off to the Redis URL.";

/** Why a server could lose a write that it has acknowledged, and the remedy; `undefined` if it could not. */
export function riskOf({ hasAof, syncs }: ServerFacts, replicas: number): string | undefined {
  if (syncs || replicas > 0) return undefined;
  if (syncs === undefined) {
    return (
      `This Redis has no replica and does not say whether it syncs every write, ${HARM}. Set ${SETTINGS}, ` +
      `and allow its user WAITAOF (Redis 7.2 or later) or CONFIG GET. ${WAYS_OUT}`
    );
  }
  const lack = hasAof ? "does not sync every write" : "keeps no append-only file";
  return `This Redis ${lack} and has no replica, ${HARM}. Set ${SETTINGS} in its configuration. ${WAYS_OUT}`;
}

export function shortageOf({ syncs }: ServerFacts, replicas: number, answered: number): string {
  const lowering =
    answered > 0 || syncs
      ? `or wait for fewer with \`purser replicas ${answered}\``
      : "or set appendonly yes and appendfsync always, and then run `purser replicas 0`";
  return `Only ${answered} of the ${replicas} Redis replicas that the fleet waits for confirmed its writes. Bring the others back, ${lowering}.`;
}
