// Which of the page's repeated reads are overdue, so that the page can say that what it shows is old.
import { useEffect, useState } from "preact/hooks";

/** When each overdue read last saw the fleet. */
const overdue = new Map<Freshness, number>();
const changes = new EventTarget();

/** Of one repeated read. */
export class Freshness {
  private timer: number | undefined;
  private readAt = Date.now();

  /** What it shows is as of `readAt`, and will be stale in `ms`; or with 0 or less, is so now. */
  renew(readAt: number, ms: number): void {
    this.readAt = readAt;
    this.set(ms <= 0);
    this.expireIn(ms);
  }

  /** With no time, or an endless one, it stays as it is. */
  expireIn(ms?: number): void {
    clearTimeout(this.timer);
    if (Number.isFinite(ms)) this.timer = window.setTimeout(() => this.set(true), ms);
  }

  end(): void {
    this.expireIn();
    this.set(false);
  }

  private set(isStale: boolean): void {
    if (isStale) overdue.set(this, this.readAt);
    else if (!overdue.delete(this)) return;
    changes.dispatchEvent(new Event("change"));
  }
}

/** The time of the oldest thing on the page, while any read is overdue. */
export function useStaleSince(): number | undefined {
  const [since, setSince] = useState<number>();
  useEffect(() => {
    const update = (): void => setSince(overdue.size > 0 ? Math.min(...overdue.values()) : undefined);
    update();
    changes.addEventListener("change", update);
    return () => changes.removeEventListener("change", update);
  }, []);
  return since;
}
