import { type Balances, labelSchema, parse, type TenantCaps, tenantCapsSchema } from "@purser/core";
import { eraseTenant } from "@purser/store/erasure/erase";
import { readSpend } from "@purser/store/fleet/stats";
import { readCaps, setCaps } from "@purser/store/fleet/tenants";
import type { Store } from "@purser/store/store";

export interface Tenant {
  /**
   * Each of `day`, `month` and `runs` that is given replaces the one in the fleet's definition, for live runs too, until this
   * is called again. `{}` goes back to the definition.
   */
  setCaps(caps: TenantCaps): Promise<void>;
  /** The caps that bind it now. */
  caps(): Promise<TenantCaps>;
  /** What it has spent and holds in this day and this month, by UTC, with or without caps. */
  spend(): Promise<Record<"day" | "month", Balances>>;
  /**
   * Cancels its live runs, and deletes its runs, threads, memory, cached answers, artifacts, schedules, caps and spend, from
   * Redis and from storage. Until that is over it can start no run. If it is interrupted, call it again, or a supervisor will.
   */
  erase(): Promise<void>;
}

export function tenantHandle(store: Store, given: string): Tenant {
  const name = parse(labelSchema, given, "invalid_option", "The tenant");
  return {
    setCaps: async (caps) => setCaps(store, name, parse(tenantCapsSchema, caps, "invalid_option", "The tenant's caps")),
    caps: () => readCaps(store, name),
    spend: () => readSpend(store, name),
    erase: () => eraseTenant(store, name),
  };
}
