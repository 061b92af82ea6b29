import type { Context, Message, Tool } from "@purser/core";

/** What a companion sees of a loop. */
export interface Progress {
  readonly messages: readonly Message[];
  readonly task: Message | undefined;
  /** What the client has sent since. */
  readonly heard: Message[];
}

/**
 * Something that speaks to a loop's model between its rounds. With nothing to do it gives no promise, since even an await
 * could change the order of a handler's steps.
 */
export interface Companion {
  /** What the model is to be told before its next round. */
  brief(progress: Progress): Promise<Message[]> | undefined;
  /** The model has answered. If this gives messages, it must go on from those. */
  object?(hasRoundsLeft: boolean): Promise<Message[]> | undefined;
  /** It would object to any answer now. */
  readonly isPending?: boolean;
}

/** A tool that brings a companion into each loop that has it. */
export interface AccompaniedTool extends Tool {
  companion?(ctx: Context): Companion;
}

/** One loop's companions. */
export class Companions {
  private readonly all: Companion[];

  constructor(
    private readonly conversation: Progress & { add(message: Message): void },
    actions: { companion?: Companion }[],
    others: Companion[] = [],
  ) {
    this.all = [...new Set([...actions.flatMap(({ companion }) => companion ?? []), ...others])];
  }

  get isPending(): boolean {
    return this.all.some(({ isPending }) => isPending);
  }

  brief(): Promise<boolean> | undefined {
    return this.hear(this.all, (companion) => companion.brief(this.conversation));
  }

  /** Resolves with true if the model must go on. */
  object(hasRoundsLeft: boolean): Promise<boolean> | undefined {
    return this.hear(this.all, (companion) => companion.object?.(hasRoundsLeft));
  }

  /** Each one's words are added before the next is asked, which may throw. */
  private hear([first, ...rest]: Companion[], speak: Speak): Promise<boolean> | undefined {
    if (!first) return undefined;
    const heard = speak(first)?.then(async (said) => {
      for (const message of said) this.conversation.add(message);
      return (await this.hear(rest, speak)) || said.length > 0;
    });
    return heard ?? this.hear(rest, speak);
  }
}

type Speak = (companion: Companion) => Promise<Message[]> | undefined;
