import { AsyncResource } from "node:async_hooks";
import type { TransitionName } from "../protocol.js";

/** Of one script. The first transition goes whatever its size. */
const MAX_TRANSITIONS = 64;
const MAX_BYTES = 1024 * 1024;
/** Fewer than twice this are not worth a second script. */
const LEAST_HALF = 8;

export interface Request {
  transition: TransitionName;
  args: string;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** What a worker adds to each script: a claim. It is asked for as the script is sent, so it is never out of date. */
export type Rider = (hasCompany: boolean) => Omit<Request, "transition"> | undefined;

interface Answer {
  result?: unknown;
  error?: string;
}

export interface Answers {
  answers: Answer[];
  claim?: Answer;
}

function settle({ resolve, reject }: Omit<Request, "transition">, { result, error }: Answer): void {
  if (error === undefined) resolve(result);
  else reject(Object.assign(new Error(error), { name: "ReplyError" }));
}

/**
 * Sends transitions in order, with one script in flight. All that is asked meanwhile goes in the next, so a busy process
 * pays for one round trip and one fsync where it would have paid for many, and an idle one waits for nothing.
 */
export class Batches {
  rider: Rider | undefined;
  private queue: Request[] = [];
  private isBusy = false;
  // Bound, or whichever caller came first would lend its trace and its step to all that follows.
  private readonly begin = AsyncResource.bind(() => setImmediate(() => this.flush(this.half)));

  constructor(private readonly send: (requests: Request[], claim: string) => Promise<Answers>) {}

  add(request: Request): void {
    this.queue.push(request);
    this.kick();
  }

  /** Has the rider asked soon, even if there is nothing else to send. */
  kick(): void {
    if (this.isBusy) return;
    this.isBusy = true;
    this.begin();
  }

  /** If all went together, Redis and this process would each wait while the other worked. In two halves they overlap. */
  private get half(): number {
    const half = Math.ceil(this.queue.length / 2);
    return half < LEAST_HALF ? MAX_TRANSITIONS : Math.min(half, MAX_TRANSITIONS);
  }

  private take(most: number): Request[] {
    let bytes = 0;
    const over = this.queue.findIndex(({ args }, index) => {
      bytes += args.length;
      return index === most || (index > 0 && bytes > MAX_BYTES);
    });
    return this.queue.splice(0, over < 0 ? this.queue.length : over);
  }

  private async flush(most = MAX_TRANSITIONS): Promise<void> {
    const requests = this.take(most);
    const claim = this.rider?.(requests.length > 0);
    if (requests.length === 0 && !claim) {
      this.isBusy = false;
      return;
    }
    try {
      const reply = await this.send(requests, claim?.args ?? "");
      this.queue.unshift(...requests.slice(reply.answers.length));
      for (const [index, answer] of reply.answers.entries()) settle(requests[index] as Request, answer);
      if (claim) settle(claim, reply.claim as Answer);
    } catch (error) {
      // Those behind would only wait as long again to learn the same.
      for (const request of [...requests, ...this.queue.splice(0)]) request.reject(error);
      claim?.reject(error);
    }
    // At once, so that Redis works on the next while this process works on the answers.
    if (this.queue.length > 0) void this.flush();
    else this.begin();
  }
}
