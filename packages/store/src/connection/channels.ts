import type { Redis } from "ioredis";

type Listener = (message: string) => void;

/** Pub/sub on one shared connection. Messages can be lost, so whoever listens must also poll. */
export class Channels {
  private subscriber: Redis | undefined;
  private isClosed = false;
  private readonly channels = new Map<string, { listeners: Set<Listener>; subscribed: Promise<unknown> }>();

  constructor(private readonly redis: Redis) {}

  /** Resolves, once messages flow, to a function that stops listening. */
  async listen(name: string, listener: Listener): Promise<() => void> {
    // Nothing would close a connection that was opened now, and it would keep the process alive.
    if (this.isClosed) return () => {};
    const subscriber = this.connect();
    const channel = this.channels.get(name) ?? {
      listeners: new Set(),
      subscribed: subscriber.subscribe(name).catch(() => {}),
    };
    this.channels.set(name, channel);
    channel.listeners.add(listener);
    await channel.subscribed;
    return () => {
      if (!channel.listeners.delete(listener) || channel.listeners.size > 0) return;
      this.channels.delete(name);
      subscriber.unsubscribe(name).catch(() => {});
    };
  }

  private connect(): Redis {
    this.subscriber ??= this.redis
      .duplicate()
      .on("error", () => {})
      .on("message", (name: string, message: string) => {
        for (const listener of this.channels.get(name)?.listeners ?? []) listener(message);
      });
    return this.subscriber;
  }

  /** Listeners are woken, so that they find the store closed now and not at their next poll. */
  close(): void {
    this.isClosed = true;
    this.subscriber?.disconnect();
    for (const { listeners } of this.channels.values()) for (const listener of listeners) listener("");
  }
}
