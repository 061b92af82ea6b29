// What TypeScript and Lua say to each other. test/store/protocol.test.ts holds the Lua to this table.
import type {
  Amounts,
  BoardConflict,
  BoardEntry,
  BoardKind,
  CallLine,
  Decision,
  RequestHead,
  StoredBalances,
  Tick,
} from "@purser/core";
import type { StoredApproval } from "./agent/approvals.js";
import type { JsonText, OrderPayload } from "./agent/steps.js";
import type {
  AdvanceReply,
  Ending,
  Exchange,
  JournalEntry,
  Lease,
  Progress,
  Report,
  StoredInstance,
} from "./agent/turns.js";
import type { StoredRequest } from "./calls/requests.js";
import type { Mark } from "./durability/durability.js";
import type { ReplicaCount } from "./durability/verdict.js";
import type { IndexHead } from "./find/columns.js";
import type { Tally } from "./find/trends.js";
import type { Breaker } from "./fleet/controls.js";
import type {
  DeadlockFinding,
  LoopFinding,
  Place,
  StoredTrail,
  Suspect,
  WaitsPage,
  Warning,
} from "./fleet/findings.js";
import type { Claim, Claims } from "./fleet/intake.js";
import type { Beat, Heartbeat } from "./fleet/presence.js";
import type { StoredProcesses } from "./fleet/processes.js";
import type { Policy, Registered, StoredCaps } from "./fleet/registry.js";
import type { GivenSchedule, StoredSchedule } from "./fleet/schedules.js";
import type { Note } from "./fleet/webhooks.js";
import type { Booked, Booking } from "./memory/reuse.js";
import type { Feed, Slots, SpaceWrite } from "./memory/space.js";
import type { Setting } from "./run/journals.js";
import type { TakenLeftover } from "./run/leftovers.js";
import type { Done, Once, Refused, Undone } from "./run/live.js";
import type { AgentRecord, NewRun, RunRecord } from "./run/runs.js";
import type { EndedSpan } from "./run/spans.js";
import type { Moved, Reserved, Started } from "./run/start.js";
import type { LedgerLine, Reading, StoredPage } from "./run/streams.js";
import type { ListedThread, ThreadPlace } from "./run/thread-list.js";
import type { ThreadEntry } from "./run/threads.js";
import type { SliceAnswer, SliceReport } from "./shards/exchange.js";
import type { Layout } from "./shards/layout.js";
import type { Move, StorageState } from "./storage/moves.js";

interface Transition<Given, Answer> {
  args: Given;
  reply: Answer;
}

type Nothing = Record<never, never>;
/** A read of the run `id`, which gives nothing if there is no such run. */
type OnRun<Given, Answer> = Transition<{ id: string } & Given, Answer | undefined>;
/** One batch of a run's list, from that position. The list has ended when a batch is empty. */
type ListOfRun<Item, Given = Nothing> = OnRun<{ from: number } & Given, Item[]>;
type OneTry = { step: number; call: string };
type OneFinding = { name: string; sha1: string };
type KnownLayout = { count: number; layout: JsonText };
type Copy = { revision: string; packed: string };
type CapsChange = { tenant: string; caps: JsonText; at: number };
/** Scripts do not read a record, so its type is the reader's word. */
type OnSpace<Given, Answer> = Transition<
  { space: string; shards?: number; aliases?: Record<string, string> } & Given,
  Answer | Moved
>;
/** What the codec adds to a start. */
type Sealing = { seal?: string; message?: JsonText; alias?: string };
type OneArtifact = { key: string; run?: string; tenant?: string };

/** Each transition, grouped by its file in lua/transitions. That file says what it does, and why it is safe to resend. */
export interface Protocol {
  // start, stop
  start: Transition<NewRun & Sealing & { id: string; shards?: number; isReserved?: true }, Started | Reserved | Moved>;
  cancel: OnRun<Nothing, { applied: boolean }>;
  flip: Transition<
    { nonce: string; switch: string; on: boolean; terminate: boolean; by?: string; isCopy?: boolean },
    { changed: boolean; live: number }
  >;

  // claim, advance, progress, settle, leave, heartbeat
  claim: Transition<Claim, Claims>;
  readInstance: Transition<{ ref: string; epoch?: number }, StoredInstance | undefined>;
  advance: Transition<Lease & Exchange, AdvanceReply>;
  progress: Transition<{ ref: string } & OneTry & Progress, undefined>;
  settle: Transition<Lease & OneTry & Report, { position?: number }>;
  leave: Transition<Lease & { ending?: Ending; note?: JsonText }, undefined>;
  acceptRecorded: Transition<{ ref: string }, boolean>;
  heartbeat: Transition<Heartbeat, Beat>;

  // live
  send: OnRun<
    Once & { message: JsonText; to?: string },
    Done<{ id: string; to: string }> | Undone<"full" | "unknown_agent"> | Refused
  >;
  stopReply: OnRun<Once, Done<Nothing> | Undone>;
  extend: OnRun<
    Once & { amounts: Amounts; timeoutMs?: number; given: JsonText },
    Done<Nothing> | Undone<"provisional"> | Refused
  >;
  emit: OnRun<
    Once & { name?: string; secret?: string; payload?: JsonText; checked?: JsonText; isNameless?: true },
    | Done<{ runId: string }>
    | Undone<"full">
    | { status: "check"; name: string; schema: JsonText }
    | { status: "named"; name: string }
  >;

  // views
  readRun: OnRun<
    { from?: number; withAnswer?: boolean; ifEnded?: true },
    { run: RunRecord; agents?: AgentRecord[]; mark?: Mark } | { isLive: true }
  >;
  listRuns: Transition<
    { tenant?: string; isLive?: true; after?: { at: number; id: string }; count: number },
    RunRecord[]
  >;
  readRuns: Transition<{ ids: string[] }, RunRecord[]>;
  readIndex: Transition<{ from: number; to: number; tenant?: string }, IndexHead>;
  readTallies: Transition<{ role: string; tenant?: string; from: number; stepMs: number; steps: number }, Tally[]>;
  readStream: OnRun<{ stream: "envelopes" | "events"; after: string } & Reading, StoredPage>;
  readPayload: OnRun<{ seq: number }, OrderPayload>;
  readSetting: OnRun<Nothing, Setting>;
  readJournal: ListOfRun<JournalEntry, { index: number; count?: number }>;
  readLedger: ListOfRun<LedgerLine>;
  readBoard: ListOfRun<{ key: string; kind: BoardKind; entry: Omit<BoardEntry, "value"> & { value?: unknown } }>;
  readVersions: ListOfRun<BoardEntry, { key: string }>;
  readConflicts: ListOfRun<BoardConflict>;

  // calls
  readCalls: ListOfRun<CallLine>;
  readRequests: ListOfRun<StoredRequest, { index: number; count?: number }>;
  readHead: OnRun<{ head: string }, { head?: RequestHead }>;

  // decide
  decide: Transition<
    { id: string; nonce: string; decision: JsonText; outcome?: JsonText; adds?: Amounts; asked?: string },
    { applied: boolean; decision: Decision } | undefined
  >;
  readApproval: Transition<{ id: string }, { approval: StoredApproval; decision?: Decision } | undefined>;
  listApprovals: Transition<{ within: string; after?: string }, StoredApproval[]>;
  listDecided: Transition<{ tenant?: string; before?: string; count: number }, string[]>;

  // artifacts, threads
  putArtifact: Transition<
    OneArtifact & { number: number; chunk: JsonText; length?: number; total?: number; keptMs?: number },
    boolean
  >;
  readArtifact: Transition<OneArtifact & { number?: number }, { length: number; chunk?: string } | undefined>;
  readThread: Transition<{ thread: string; from: number; upTo?: number }, ThreadEntry[]>;
  readThreadHead: Transition<{ thread: string }, { length: number; liveRun?: string }>;
  deleteThread: Transition<{ thread: string; tenant?: string }, boolean>;
  listThreads: Transition<{ tenant?: string; after?: ThreadPlace; count: number }, ListedThread[]>;

  // processes
  reportProcess: Transition<{ id: string; report?: JsonText }, Record<string, never>>;
  listProcesses: Transition<Record<string, never>, StoredProcesses>;

  // memory, reuse
  readMemory: OnSpace<{ ids: string[]; op?: string }, Slots<unknown>>;
  writeMemory: OnSpace<SpaceWrite, { status: "done" | "stale" | "full" }>;
  attachVectors: OnSpace<{ vectors: { id: string; version: number; vector: JsonText }[] }, Nothing>;
  readMemoryLog: OnSpace<{ id: string; from: number }, { records: unknown[]; start: number; next?: number }>;
  readMemoryFeed: OnSpace<{ after: number; count?: number; withVectors?: boolean }, Feed<unknown>>;
  dropMemory: OnSpace<Nothing, { hasMore: boolean }>;
  bookReuse: OnSpace<Booking & { terms: string }, Booked>;

  // reseal
  reseal: Transition<{ key: string; items: { at: number | string; sha1: string; text: string }[] }, number>;
  noteKeys: Transition<{ ids: string }, number>;
  renameMemory: OnSpace<{ renames: { from: string; to: string }[] }, Nothing>;

  // register, breakers, stats, standing, spans, leftovers
  register: Transition<
    {
      policy: Policy;
      tenants: { tenant: string; caps: StoredCaps }[];
      registry: JsonText;
      digest: string;
      schedules: GivenSchedule[];
      webhooks: JsonText;
      release: string;
      worker?: string;
      leaseMs: number;
      isOneOff?: boolean;
      isPrivate?: boolean;
    },
    true
  >;
  shareSecret: Transition<{ copies?: Record<string, string>; had?: number }, Record<string, string>>;
  readRegistry: Transition<Nothing, Registered | undefined>;
  setCaps: Transition<{ tenant: string; caps: JsonText }, true>;
  readCaps: Transition<{ tenant: string }, Partial<StoredCaps>>;
  listBreakers: Transition<Nothing, Breaker[]>;
  resetBreakers: Transition<{ names: string[] }, true>;
  pauseModel: Transition<{ model: string; ms?: number }, undefined>;
  readDepths: Transition<{ roles: string[]; stopped?: boolean[] }, { due: number; running: number }[]>;
  readSpend: Transition<{ tenant?: string }, Record<"day" | "month", Omit<StoredBalances, "remaining">>>;
  writeStanding: Transition<{ standing: JsonText; cases: number }, undefined>;
  takeSpans: Transition<Nothing, EndedSpan[]>;
  takeLeftovers: Transition<{ roles: string[] }, TakenLeftover[] | undefined>;
  dropLeftover: Transition<{ role: string; entry: string }, undefined>;

  // schedules, outbox
  setSchedule: Transition<GivenSchedule & { most: number; revision?: number }, "set" | "defined" | "full" | "changed">;
  deleteSchedule: Transition<{ id: string }, "gone" | "defined">;
  readSchedule: Transition<{ id: string }, { now: number; schedule?: StoredSchedule }>;
  listSchedules: Transition<{ within: string; after: string }, StoredSchedule[]>;
  listDueSchedules: Transition<{ count: number }, string[]>;
  planSchedule: Transition<{ id: string; revision?: number; nextAt?: number }, boolean>;
  openTick: Transition<
    {
      id: string;
      revision: number;
      at: number;
      nextAt: number;
      missed?: Pick<Tick, "at" | "count">;
      overlaps?: string;
    },
    { outcome?: "paused" | "overlapped" } | undefined
  >;
  closeTick: Transition<{ id: string } & Pick<Tick, "at" | "runId" | "error">, undefined>;
  readOutbox: Transition<{ webhook: string }, { notes: Note[]; last: string; era: string } | undefined>;
  clearOutbox: Transition<{ webhook: string; last: string; era: string }, undefined>;
  dropOutbox: Transition<{ webhook: string; idleSince: number }, undefined>;

  // sweep, purge, replicas
  sweep: Transition<{ takesOver?: true }, boolean>;
  listExpired: Transition<Nothing, string[]>;
  purge: Transition<{ only?: string[]; putOff?: string[] }, boolean>;
  deleteRun: OnRun<Nothing, "live" | "more" | "gone">;
  countReplicas: Transition<{ was: ReplicaCount; now: ReplicaCount; volatile?: string }, boolean>;
  noteDurability: Transition<{ problem?: string; keptUntil?: number }, true | undefined>;

  // storage, erase
  readStorage: Transition<Nothing, StorageState>;
  bindStorage: Transition<{ id: string; was?: string }, boolean>;
  beginMoves: Transition<{ nonce: string; storage: string; count: number; only?: string; again?: string }, Move[]>;
  renewMove: Transition<Omit<Move, "version">, boolean>;
  scanRun: Transition<
    { id: string; cursor: string },
    { cursor: string; approvals: { id: string; nonce?: string }[]; receipts: string[]; hasEstimates: boolean }
  >;
  finishMove: Transition<Move & { sum?: string; keeps?: string[] }, boolean>;
  takeTrash: Transition<{ storage: string; since?: number; upTo: number }, string[]>;
  clearTrash: Transition<{ folders: string[]; takenAt: number }, undefined>;
  beginErasure: Transition<{ tenant: string; isResumed?: true }, boolean>;
  listErasures: Transition<Nothing, string[]>;
  eraseTenant: Transition<
    { tenant: string; owner: string; schedules: string; isLast: boolean },
    { hasMore: boolean; liveRun?: string }
  >;

  // shards, slices, keys
  grow: Transition<KnownLayout & { from: number }, boolean>;
  readLayout: Transition<{ kept?: number }, { layout: Layout; isNew?: true; mark?: Mark } | undefined>;
  readControls: Transition<
    KnownLayout & { revision?: string; switches: string[]; capsAt: number },
    { on: string[]; caps: CapsChange[]; copy?: Copy }
  >;
  readMirror: Transition<Nothing, { shards: number; revision?: string; on: string[]; capsAt: number }>;
  mirror: Transition<
    KnownLayout & { on: string[]; off: string[]; caps: CapsChange[]; copy?: Copy; was?: string },
    undefined
  >;
  reportSlices: Transition<{ recalled: string[] }, SliceReport[] | undefined>;
  lendSlices: Transition<
    { shard: number; reports: SliceReport[] },
    { answers: SliceAnswer[]; recalls: { shard: number; name: string }[] }
  >;
  acceptSlices: Transition<{ answers: SliceAnswer[] }, undefined>;
  reserveKey: Transition<
    { key: string; request?: string; alias?: string; id: string; shards?: number },
    Reserved | Moved
  >;
  voidRun: Transition<{ id: string }, { standsFor?: string }>;
  releaseKey: Transition<{ key: string; id: string }, undefined>;
  takeReservations: Transition<Nothing, { key: string; id: string }[]>;

  // watch, act
  readSuspects: Transition<Nothing, Pick<Suspect, "name" | "ticket" | "page">[]>;
  readWaits: Transition<{ run: string; places: Place[] }, { agents: number; pages: WaitsPage[] }>;
  readTrail: Transition<{ ref: string }, StoredTrail>;
  fileVerdicts: Transition<
    { verdicts: { name: string; ticket: number; finding?: JsonText; warning?: string[] }[] },
    Warning[]
  >;
  raiseAlerts: Transition<Nothing, Warning[]>;
  readFindings: Transition<Nothing, { name: string; text: JsonText }[]>;
  breakDeadlock: Transition<
    OneFinding & Pick<DeadlockFinding, "run" | "pages"> & Partial<Pick<DeadlockFinding, "victim">>,
    "broken" | "holds" | "stale"
  >;
  breakLoop: Transition<OneFinding & LoopFinding, "broken" | "stale">;
}

export type TransitionName = keyof Protocol;
export type Args<Name extends TransitionName> = Protocol[Name]["args"];
export type Reply<Name extends TransitionName> = Protocol[Name]["reply"];

/** The transitions that fit a shape. */
type Fitting<Shape> = { [Name in TransitionName]: Protocol[Name] extends Shape ? Name : never }[TransitionName];
export type SpaceTransition = Fitting<{ args: { space: string } }>;
export type RunTransition = Exclude<Fitting<{ args: { id: string } }>, SpaceTransition>;
export type ListTransition = Fitting<{ args: { id: string; from: number }; reply: unknown[] | undefined }>;
