import { Rounds } from "@purser/agents";
import {
  type FilePart,
  type Fleet,
  findAgent,
  type Message,
  pairToolCalls,
  sinceCompaction,
  uncompacted,
} from "@purser/core";
import type { Instance } from "@purser/store/agent/turns";
import { sourcesOf } from "@purser/store/calls/requests";
import { ArtifactStore } from "@purser/store/run/artifacts";
import { readHandedOn } from "@purser/store/run/conversations";
import { Files } from "@purser/store/run/files";
import { readList, readWholeRun } from "@purser/store/run/runs";
import { readEvents, readOrder } from "@purser/store/run/streams";
import { readThread } from "@purser/store/run/threads";
import type { Store } from "@purser/store/store";
import { RequestRecorder } from "../model/record/recorder.js";
import { Player } from "../replay/player.js";
import { Successor } from "../replay/successor.js";
import { loadTape } from "../replay/tape.js";
import type { Execution } from "../runtime/execution.js";
import type { Scope } from "../runtime/scope.js";
import { SdkState } from "../sdk/state.js";
import { Operations } from "../tools/operations.js";
import { Conversations } from "./conversations.js";
import { Provenance } from "./provenance.js";

/** Reads all that a handler starts from. None of it can change, so every replay starts from the same. */
export async function prepare(
  store: Store,
  fleet: Fleet,
  instance: Instance,
  execution: Execution,
  publicUrl?: string,
): Promise<{ scope: Scope; earlier: readonly Message[] }> {
  const { runId, tenant, order } = instance;
  const agent = findAgent(fleet, instance.role, "A job");
  const artifacts = new ArtifactStore(store, { tenant, run: runId, limits: () => fleet.limits });
  const conversations = new Conversations(fleet.handback && instance.isChild ? [] : undefined);
  const inherited = order.conversation ? await conversations.inherit(artifacts, order.conversation) : [];
  const { key = "", length = 0, answers } = instance.thread ?? {};
  const tape = instance.replay === undefined ? undefined : await loadTape(artifacts, runId, instance.replay);
  execution.player = tape && new (tape.playback.succession ? Successor : Player)(tape, instance);
  const load = async (): ReturnType<typeof readThread> => readThread(await store.shardOf(runId), key, length);
  const { stored: said, counts } = answers ? await load() : { stored: [], counts: [] };
  conversations.counts.inherit(counts);
  const isFormat1 = (tape ? tape.formatOf(instance.id) : instance.format) === 1;
  const files = new Files(artifacts, isFormat1);
  const isHanded = instance.earlier.length > 0 && !(agent.run && !conversations.transcript);
  const handedBefore = isHanded ? await readHandedOn(store, runId, instance.earlier) : [];
  const handed = isHanded ? [...handedBefore, ...(order.messages ?? [])] : undefined;
  const given = await files.load({
    thread: tape?.playback.thread ?? said,
    handed,
    input: order.input,
    files: order.files,
  });
  const task = { input: given.input, files: (given.files ?? []) as FilePart[], wasDiscussed: Boolean(handed?.length) };
  const thread = { earlier: given.thread, load: async () => (await load()).stored };
  const rounds = new Rounds(agent.maxRounds ?? fleet.limits.rounds);
  const provenance = new Provenance(fleet, runId);
  const requests = new RequestRecorder({
    artifacts,
    files,
    sources: () => [
      ...sourcesOf("thread", said),
      ...sourcesOf("fork", inherited),
      ...sourcesOf("handoffs", handedBefore),
    ],
    requests: (from) => readList(store, "readRequests", { id: runId, index: execution.index, from }),
  });
  const scope = {
    fleet,
    agent,
    instance,
    firstRunId: tape?.playback.succession?.firstRunId ?? runId,
    goOnQuestion: instance.isChild || instance.earlier.length > 0 ? undefined : tape?.playback.succession?.question,
    execution,
    operations: new Operations(),
    provenance,
    conversations,
    requests,
    rounds,
    sdk: new SdkState(),
    artifacts,
    files,
    task,
    thread,
    run: {
      agents: async () => (await readWholeRun(store, runId)).agents,
      firstOrder: () => readOrder(store, runId, 1),
      events: (after: string) => readEvents(store, runId, after),
    },
    publicUrl,
    isFormat1,
  };

  const base =
    conversations.inherited?.messages ?? pairToolCalls(sinceCompaction(instance.isChild ? [] : thread.earlier));
  if (!given.handed) return { scope, earlier: base };
  const stored = [...base, ...given.handed];
  conversations.begin(uncompacted(stored));
  return { scope, earlier: sinceCompaction(stored) };
}
