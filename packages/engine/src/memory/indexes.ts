import type { Space } from "@purser/store/memory/space";
import type { Store } from "@purser/store/store";
import { LRUCache } from "lru-cache";

const MOST_BYTES = 512 * 1024 * 1024;
/** A larger index counts as this much. Otherwise a search of any small one would evict it, and it is the slowest to build. */
const MOST_BYTES_EACH = 0.75 * MOST_BYTES;
const MOST_SPACES = 10_000;
/** Well within the time for which a feed tells of a deletion. */
const IDLE_MS = 3_600_000;

interface Index<Stored> {
  readonly bytes: number;
  apply(id: string, record?: Stored, vector?: string): void;
}

/** How to index a space: with its vectors if they have this tag. */
export interface Indexing<Kind> {
  make(): Kind;
  tag: string;
  untag(stored?: string): string | undefined;
}

/** An index that follows its space's feed. */
class Follower<Stored, Kind extends Index<Stored>> {
  index: Kind;
  private born = 0;
  private seq = 0;
  private reading: Promise<unknown> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(private readonly indexing: Indexing<Kind>) {
    this.index = indexing.make();
  }

  /** A read that is under way may have begun before the caller's last write, so callers share the one after it. */
  catchUp(space: Space<Stored>): Promise<void> {
    this.next ??= this.reading.then(() => {
      this.next = undefined;
      const read = this.read(space);
      this.reading = read.catch(() => {});
      return read;
    });
    return this.next;
  }

  private async read(space: Space<Stored>): Promise<void> {
    const { make, tag, untag } = this.indexing;
    for (;;) {
      const { born, changes, hasMore } = await space.feed(this.seq, { withVectors: tag !== "" });
      const isAnother = born !== this.born && this.seq > 0;
      this.born = born;
      if (isAnother) [this.index, this.seq] = [make(), 0];
      for (const { id, seq, record, vector } of isAnother ? [] : changes) {
        this.index.apply(id, record, untag(vector));
        this.seq = seq;
      }
      if (!hasMore && !isAnother) return;
    }
  }
}

type AnyFollower = Follower<never, Index<never>>;
const byStore = new WeakMap<Store, LRUCache<string, AnyFollower>>();

/** This worker's index of a space, with every write up to now in it. It may still have entries that have expired. */
export async function indexOf<Stored, Kind extends Index<Stored>>(
  space: Space<Stored>,
  indexing: Indexing<Kind>,
): Promise<Kind> {
  const followers =
    byStore.get(space.store) ??
    new LRUCache<string, AnyFollower>({ max: MOST_SPACES, maxSize: MOST_BYTES, ttl: IDLE_MS, ttlAutopurge: true });
  byStore.set(space.store, followers);
  const key = `${space.id} ${indexing.tag}`;
  const follower = (followers.get(key) as Follower<Stored, Kind> | undefined) ?? new Follower<Stored, Kind>(indexing);
  function keep(): void {
    // Setting the same value again would leave its size as it was.
    followers.delete(key);
    followers.set(key, follower as unknown as AnyFollower, {
      size: Math.min(MOST_BYTES_EACH, 2_000 + follower.index.bytes),
    });
  }
  keep();
  await follower.catchUp(space);
  keep();
  return follower.index;
}
