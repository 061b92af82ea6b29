// Deletes a tenant's part of the queues that all tenants share.
import { setTimeout as sleep } from "node:timers/promises";
import type { Queue } from "bullmq";
import { queueNameOf } from "../fleet/webhooks.js";
import type { Shard } from "../shard.js";

const PAGE = 200;
const DELIVERY_POLL_MS = 100;

async function eraseNotes({ redis, prefix }: Shard, webhook: string, tenant: string): Promise<void> {
  const key = `${prefix}outbox:${webhook}`;
  for (let from = "-"; ; ) {
    const notes = await redis.xrange(key, from, "+", "COUNT", PAGE);
    const own = notes.filter(([, [, note = ""]]) => JSON.parse(note).data.tenant === tenant).map(([id]) => id);
    if (own.length > 0) await redis.xdel(key, ...own);
    if (notes.length < PAGE) return;
    from = `(${notes.at(-1)?.[0]}`;
  }
}

async function eraseDeliveries(queue: Queue, tenant: string): Promise<void> {
  // In one script, so that a job which changes its state is not missed.
  const ids = await queue.getRanges(["waiting", "active", "delayed", "completed", "failed"], 0, -1, true);
  for (let from = 0; from < ids.length; from += PAGE) {
    const removals = ids.slice(from, from + PAGE).map(async (id) => {
      // One that is being sent cannot be removed until that is over.
      while ((await queue.getJob(id))?.data.data.tenant === tenant)
        if (!(await queue.remove(id))) await sleep(DELIVERY_POLL_MS);
    });
    await Promise.all(removals);
  }
}

/** From the end back, as a process that traces takes them from the front. */
async function eraseSpans({ redis, prefix }: Shard, tenant: string): Promise<void> {
  const key = `${prefix}spans`;
  for (let kept = 0; ; ) {
    const spans = await redis.lrange(key, -kept - PAGE, -kept - 1);
    const own = spans.filter((span) => JSON.parse(span).tenant === tenant);
    await Promise.all(own.map((span) => redis.lrem(key, -1, span)));
    if (spans.length < PAGE) return;
    kept += spans.length - own.length;
  }
}

/** Its webhooks' notes and deliveries, and the spans that nobody has taken. */
export async function eraseQueued(shard: Shard, tenant: string): Promise<void> {
  const webhooks = await shard.redis.zrange(`${shard.prefix}outboxes`, "0", "-1");
  for (const webhook of webhooks) await eraseNotes(shard, webhook, tenant);
  await eraseSpans(shard, tenant);
  for (const webhook of webhooks) await eraseDeliveries(await shard.queues.of(queueNameOf(webhook)), tenant);
}
