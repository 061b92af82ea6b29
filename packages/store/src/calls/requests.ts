// How the messages of a request are stored: each is written out once, and after that is pointed to.
import { digest, type Message, type RecordedMessage, type StoredMessage } from "@purser/core";

/** Messages that an earlier request of the same instance had, or that it began with. */
export interface Span {
  /** The id of that request, or the name of a source. */
  of: string;
  from: number;
  count: number;
  /** For a source, which is kept apart from the run and may have been replaced: see `checkOf`. */
  check?: string;
  /** They were stored apart for parallel requests to share, so no earlier request need have had them. */
  isNew?: true;
}

export interface StoredRequest {
  /** A hash of its messages. */
  id: string;
  parts: (RecordedMessage | Span)[];
  /** Once it has been opened: what its seal binds it to. */
  sealedFor?: { step: number; head: string };
}

export const isSpan = (part: unknown): part is Span => "of" in Object(part) && !("role" in Object(part));
export const checkOf = (hashes: string[]): string => digest(hashes).slice(0, 12);

/** A reply's signatures and encrypted reasoning are large, and tell a reader nothing. */
export function withoutSignatures(message: Message): Message {
  if (message.role !== "assistant" || typeof message.content === "string") return message;
  if (!message.content.some(({ providerOptions }) => providerOptions)) return message;
  return { ...message, content: message.content.map(({ providerOptions: _, ...part }) => part) };
}

function withoutReasoning(message: Message): Message {
  if (message.role !== "assistant" || typeof message.content === "string") return message;
  const content = message.content.filter(({ type }) => type !== "reasoning");
  return content.length === message.content.length ? message : { ...message, content };
}

/** The sources that a thread, a fork's inherited conversation or earlier handoffs give. Many providers are not sent old reasoning. */
export function sourcesOf(
  kind: "thread" | "fork" | "handoffs",
  stored: readonly StoredMessage[],
): [name: string, Message[]][] {
  const messages = stored.flatMap((entry) => ("compacted" in entry ? entry.compacted : entry)).map(withoutSignatures);
  const bare = messages.map(withoutReasoning);
  const differs = bare.some((message, at) => message !== messages[at]);
  return [[kind, messages], ...(differs ? [[`${kind} bare`, bare] as [string, Message[]]] : [])];
}

/** `base` is absent if what a span pointed to is lost. */
type Piece<Item> = { item: Item } | { base?: Link<Item>; from: number; count: number };

interface Link<Item> {
  pieces: Piece<Item>[];
  length: number;
}

/** One instance's sources and requests. An `Item` stands for a message. */
export class RequestChain<Item> {
  private readonly links = new Map<string, Link<Item>>();

  /** `gone` stands for a message that is lost. */
  constructor(private readonly gone: Item) {}

  has(id: string): boolean {
    return this.links.has(id);
  }

  /** Requests of one id have the same messages, so the first stands for all. */
  add(id: string, parts: readonly (Item | Span)[]): void {
    if (this.links.has(id)) return;
    const pieces = parts.map(
      (part): Piece<Item> =>
        isSpan(part) ? { base: this.links.get(part.of), from: part.from, count: part.count } : { item: part },
    );
    this.links.set(id, { pieces, length: pieces.reduce((sum, piece) => sum + ("item" in piece ? 1 : piece.count), 0) });
  }

  /** A request's messages from `from` on. It uses no recursion, as a chain is as deep as its conversation is long. */
  itemsOf(id: string, from = 0): Item[] {
    const base = this.links.get(id);
    const items: Item[] = [];
    const todo: Piece<Item>[] = [{ base, from, count: (base?.length ?? 0) - from }];
    for (let next = todo.pop(); next; next = todo.pop()) {
      if ("item" in next) items.push(next.item);
      else if (next.base) for (const piece of within(next.base, next.from, next.count).reverse()) todo.push(piece);
      else for (let left = next.count; left > 0; left--) items.push(this.gone);
    }
    return items;
  }
}

function within<Item>({ pieces }: Link<Item>, from: number, count: number): Piece<Item>[] {
  const found: Piece<Item>[] = [];
  let start = 0;
  for (const piece of pieces) {
    const end = start + ("item" in piece ? 1 : piece.count);
    const [first, last] = [Math.max(start, from), Math.min(end, from + count)];
    if (first < last)
      found.push("item" in piece ? piece : { ...piece, from: piece.from + first - start, count: last - first });
    start = end;
  }
  return found;
}
