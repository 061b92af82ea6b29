import type { Queue } from "bullmq";
import type { Redis } from "ioredis";

/** Each role's BullMQ queue. A job holds nothing: it only says that the role has instances due. */
export class Queues {
  readonly prefix: string;
  private readonly queues = new Map<string, Queue>();
  private readonly adding = new Set<Promise<unknown>>();

  constructor(
    private readonly redis: Redis,
    fleetPrefix: string,
  ) {
    this.prefix = `${fleetPrefix}bull`;
  }

  async of(role: string): Promise<Queue> {
    // It takes longer to load than all the rest, and most commands never add a job.
    const { Queue } = await import("bullmq");
    let queue = this.queues.get(role);
    if (!queue) {
      queue = new Queue(role, {
        connection: this.redis,
        prefix: this.prefix,
        skipVersionCheck: true,
        streams: { events: { maxLen: 100 } },
        defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      });
      // Each queue listens to the shared connection, which reports its own trouble.
      queue.on("error", () => {});
      this.queues.set(role, queue);
    }
    return queue;
  }

  /** A job that cannot be added costs only time: workers also poll for what is due. */
  addJob(role: string): void {
    const added: Promise<unknown> = this.of(role)
      .then((queue) => queue.add("turns", {}))
      .catch(() => {})
      .finally(() => this.adding.delete(added));
    this.adding.add(added);
  }

  async flush(): Promise<void> {
    await Promise.all(this.adding);
  }

  async close(): Promise<void> {
    if (this.redis.status !== "ready") return;
    await this.flush();
    await Promise.all([...this.queues.values()].map((queue) => queue.close()));
  }
}
