import type { Logger } from "@purser/core/log";
import type { Store } from "@purser/store/store";

export interface ServiceOptions {
  fleet: string;
  redisUrl: string;
  log: Logger;
}

export interface Service {
  readonly store: Store;
  stop(): Promise<void>;
}
