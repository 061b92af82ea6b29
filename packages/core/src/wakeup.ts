/** Wakes one waiter. A notice that comes before the wait is not lost. */
export class Wakeup {
  private isNotified = false;
  private wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.isNotified = true;
    this.wake?.();
  };

  /** Resolves when it has been notified since the last wait, or after `timeoutMs`. */
  async wait(timeoutMs?: number): Promise<void> {
    if (!this.isNotified) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(this.notify, timeoutMs);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      clearTimeout(timer);
    }
    this.isNotified = false;
  }
}
