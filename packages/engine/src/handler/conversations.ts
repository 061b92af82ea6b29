import { forkPrefix, type Setup } from "@purser/agents";
import { type Artifacts, digest, type Message, type ModelSettings } from "@purser/core";
import { readConversation, type Segment } from "@purser/store/run/conversations";
import { Counts } from "../model/bound/input.js";

/** All that a model's request holds besides its messages. */
export interface Frame extends ModelSettings {
  model: string;
  setup: Setup;
}

export interface Snapshot {
  frame: Frame;
  messages: readonly Message[];
}

interface Hashes {
  frameHash: string;
  hashes: string[];
}

const hashesOf = ({ frame, messages }: Snapshot): Hashes => ({
  frameHash: digest(frame),
  hashes: messages.map(digest),
});

/** What one instance has said with models, as far as forks, follow-ups and the handback check need it. */
export class Conversations {
  readonly counts = new Counts();
  /** The one that it was started on. */
  inherited: Snapshot | undefined;
  /** The one that a model last added to. */
  private latest: (Snapshot & { ref?: Promise<string> }) | undefined;
  private saved: (Hashes & { ref: Promise<string> }) | undefined;
  private readonly witnessed = new Set<string>();

  /** `transcript` is filled if it is given. */
  constructor(readonly transcript: Message[] | undefined) {}

  /** Gives the messages as they were stored. */
  async inherit(artifacts: Artifacts, ref: string): Promise<Message[]> {
    const { frame, messages, counts } = await readConversation<Frame>(artifacts, ref);
    this.counts.inherit(counts);
    this.saved = { ...hashesOf({ frame, messages }), ref: Promise.resolve(ref) };
    this.inherited = { frame, messages: forkPrefix(messages) };
    return messages;
  }

  /** A loop begins with these. Some may have been passed back in from an earlier one. */
  begin(messages: readonly Message[]): void {
    if (this.transcript) this.witness(messages.filter((message) => !this.witnessed.has(digest(message))));
  }

  advance(frame: Frame, message: Message, messages: readonly Message[]): void {
    this.latest = { frame, messages: [...messages] };
    this.witness([message]);
  }

  witness(messages: readonly Message[]): void {
    if (!this.transcript) return;
    for (const message of messages) {
      this.witnessed.add(digest(message));
      this.transcript.push(structuredClone(message));
    }
  }

  /** Stores the latest conversation, once, and gives its ref. `undefined` if there has been none. */
  save(artifacts: Artifacts): Promise<string> | undefined {
    const { latest, saved: before } = this;
    if (!latest || latest.ref) return latest?.ref;
    const { frameHash, hashes } = hashesOf(latest);
    const base = before?.hashes.every((hash, index) => hash === hashes[index]) ? before : undefined;
    const segment: Segment<Frame> = structuredClone({
      frame: base?.frameHash === frameHash ? undefined : latest.frame,
      messages: latest.messages.slice(base?.hashes.length),
      counts: this.counts.latest,
    });
    const ref = Promise.resolve(base?.ref).then((previous) => artifacts.put(JSON.stringify({ previous, ...segment })));
    this.saved = { ref, frameHash, hashes };
    latest.ref = ref;
    return ref;
  }
}
