import { type FailedDelivery, nameSchema, parse, type WebhookStatus } from "@purser/core";
import { discard, listFailures, listWebhooks, resend } from "@purser/store/fleet/webhooks";
import type { Store } from "@purser/store/store";
import { z } from "zod";

export interface Webhooks {
  /** Those of the fleet's definition, with counts of their deliveries. */
  list(): Promise<WebhookStatus[]>;
  /** Deliveries whose last try failed: first those whose tries are spent. `limit` is at most 1,000. Default: 100. */
  failures(options?: { webhook?: string; limit?: number }): Promise<FailedDelivery[]>;
  /** Has those tried now: all, one webhook's, or the one with this id. One that was spent gets all its tries again. */
  resend(options?: { webhook?: string; id?: string }): Promise<{ count: number }>;
  /** Deletes those, so that they are never sent: one webhook's, or the one with this id. */
  discard(options: { webhook: string } | { webhook?: string; id: string }): Promise<{ count: number }>;
}

export const deliveryIdSchema = z.string().regex(/^msg_[\da-f]{32}$/, { error: "expected a delivery's webhook-id" });

const webhook = nameSchema.optional();
const failuresSchema = z.strictObject({ webhook, limit: z.int().min(1).max(1_000).default(100) }).prefault({});
const resendSchema = z.strictObject({ webhook, id: deliveryIdSchema.optional() }).default({});
/** What is discarded is lost, so `{}` does not mean all. */
export const discardSchema = z
  .strictObject({ webhook, id: deliveryIdSchema.optional() })
  .refine((given) => (given.webhook ?? given.id) !== undefined, { error: "expected a `webhook` or an `id`" });

export function webhooksOf(store: Store): Webhooks {
  return {
    list: () => listWebhooks(store),
    async failures(options) {
      const { webhook, limit } = parse(failuresSchema, options, "invalid_option", "An option of failures");
      return listFailures(store, webhook, limit);
    },
    resend: async (options) => ({
      count: await resend(store, parse(resendSchema, options, "invalid_option", "An option of resend")),
    }),
    discard: async (options) => ({
      count: await discard(store, parse(discardSchema, options, "invalid_option", "An option of discard")),
    }),
  };
}
