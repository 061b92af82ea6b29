import type { Args, Reply, TransitionName } from "../protocol.js";
import type { Keyring } from "./keyring.js";

/** `open` is given the arguments as they were before `seal`. */
export interface Codec<Name extends TransitionName> {
  seal?(keys: Keyring, args: Args<Name>): Args<Name>;
  open?(keys: Keyring, args: Args<Name>, reply: NonNullable<Reply<Name>>): Reply<Name>;
}

/** These need what one instance has asked so far, so its `InstanceSeal` does their part. */
type OfTurns = "claim" | "readInstance" | "readJournal" | "advance" | "progress" | "settle" | "leave";

/** These carry only ids, figures and the fleet's definition. A leftover, or a listed schedule or thread, is opened by its taker, and `reseal` is given seals. */
type WithoutContent =
  | ("cancel" | "flip" | "acceptRecorded" | "heartbeat" | "stopReply" | "extend" | "readThreadHead" | "deleteThread")
  | (
      | "dropMemory"
      | "renameMemory"
      | "reseal"
      | "bookReuse"
      | "readRegistry"
      | "shareSecret"
      | "setCaps"
      | "readCaps"
      | "readDepths"
      | "readSpend"
    )
  | ("listBreakers" | "resetBreakers" | "pauseModel" | "writeStanding" | "takeSpans" | "takeLeftovers" | "dropLeftover")
  | (
      | "deleteSchedule"
      | "listSchedules"
      | "noteKeys"
      | "listDueSchedules"
      | "planSchedule"
      | "openTick"
      | "readOutbox"
      | "clearOutbox"
      | "dropOutbox"
    )
  | ("sweep" | "listExpired" | "purge" | "deleteRun" | "countReplicas" | "noteDurability")
  | ("grow" | "readLayout" | "readControls" | "readMirror" | "mirror" | "reportSlices" | "lendSlices" | "acceptSlices")
  | ("voidRun" | "releaseKey" | "takeReservations")
  | ("readStorage" | "bindStorage" | "beginMoves" | "renewMove" | "scanRun" | "finishMove" | "takeTrash" | "clearTrash")
  | "readCalls"
  | ("readIndex" | "readTallies")
  | ("beginErasure" | "listErasures" | "eraseTenant")
  | ("listThreads" | "reportProcess" | "listProcesses")
  | "listDecided"
  | (
      | "readSuspects"
      | "readWaits"
      | "readTrail"
      | "fileVerdicts"
      | "raiseAlerts"
      | "readFindings"
      | "breakDeadlock"
      | "breakLoop"
    );

/** A new transition does not compile until it has a codec, or is listed above. */
export type Codecs = { [Name in Exclude<TransitionName, OfTurns | WithoutContent>]: Codec<Name> };
