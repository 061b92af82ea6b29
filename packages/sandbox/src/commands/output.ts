// A command's output, as a row of artifacts. A worker holds only what it has yet to store.
import type { Artifacts } from "@purser/core";
import { MIB } from "../options.js";
import { fromWholeCharacter, PAGE_BYTES, wholeCharacters } from "../pages.js";

const SEGMENT_BYTES = MIB;
const HEAD_BYTES = PAGE_BYTES / 3;
const TAIL_BYTES = PAGE_BYTES - HEAD_BYTES;

export interface Segment {
  ref: string;
  offset: number;
  bytes: number;
}

export const lengthOf = (segments: Segment[]): number => (segments.at(-1)?.offset ?? 0) + (segments.at(-1)?.bytes ?? 0);

export async function readSegments(
  artifacts: Artifacts,
  segments: Segment[],
  start: number,
  end: number,
): Promise<Buffer> {
  const wanted = segments.filter(({ offset, bytes }) => offset < end && offset + bytes > start);
  const read = ({ ref, offset }: Segment): Promise<Uint8Array> =>
    artifacts.get<Uint8Array>(ref, { start: Math.max(0, start - offset), end: end - offset });
  return Buffer.concat(await Promise.all(wanted.map(read)));
}

/** All of some output if it is short; otherwise its two ends, and the way to the rest. */
export async function excerptOf(
  id: string,
  length: number,
  read: (start: number, end: number) => Promise<Buffer>,
): Promise<string> {
  if (length <= PAGE_BYTES) return (await read(0, length)).toString();
  const head = wholeCharacters(await read(0, HEAD_BYTES));
  const tail = fromWholeCharacter(await read(length - TAIL_BYTES, length));
  const pointer = `[${length - head.length - tail.length} bytes are left out. read_output gives them, with id "${id}" and offset ${head.length}.]`;
  return `${head}\n${pointer}\n${tail}`;
}

export class Output {
  readonly segments: Segment[] = [];
  length = 0;
  private readonly unstored = Buffer.allocUnsafe(SEGMENT_BYTES);
  private line: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly artifacts: Artifacts,
    private readonly onStored: (segment: Segment) => void = () => {},
  ) {}

  /** It resolves when there is room for more, which is what slows a command down to the speed of storage. */
  write(bytes: Uint8Array): Promise<void> {
    return this.inTurn(async () => {
      for (let rest = bytes; rest.length > 0; ) {
        const piece = rest.subarray(0, SEGMENT_BYTES - this.unstoredBytes);
        this.unstored.set(piece, this.unstoredBytes);
        this.length += piece.length;
        rest = rest.subarray(piece.length);
        if (this.unstoredBytes === SEGMENT_BYTES) await this.store();
      }
    });
  }

  flush(): Promise<void> {
    return this.inTurn(() => this.store());
  }

  read(start: number, end: number): Promise<Buffer> {
    return this.inTurn(async () => {
      const stored = lengthOf(this.segments);
      const fresh = this.unstored.subarray(
        Math.max(0, start - stored),
        Math.max(0, Math.min(end, this.length) - stored),
      );
      return Buffer.concat([await readSegments(this.artifacts, this.segments, start, end), fresh]);
    });
  }

  private get unstoredBytes(): number {
    return this.length - lengthOf(this.segments);
  }

  private async store(): Promise<void> {
    const [offset, bytes] = [lengthOf(this.segments), this.unstoredBytes];
    if (bytes === 0) return;
    const segment = { ref: await this.artifacts.put(this.unstored.subarray(0, bytes)), offset, bytes };
    this.segments.push(segment);
    this.onStored(segment);
  }

  private inTurn<Result>(use: () => Promise<Result>): Promise<Result> {
    const turn = this.line.then(use);
    this.line = turn.catch(() => {});
    return turn;
  }
}
