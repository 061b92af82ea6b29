import { applyChanges, type BoardEntry, type TextChange, undoChanges } from "@purser/core";

/** Asks for one batch of the versions after that one. */
type ReadPage = (after: number) => Promise<BoardEntry[]>;

/** What an instance has read of one document. It asks only for the rest, so its journal holds each change once. */
export class Copy {
  /** The version that the handler was last given. */
  given: number | undefined;

  private readonly versions: TextChange[][] = [];
  private text = "";
  private reading: Promise<unknown> = Promise.resolve();

  constructor(private readonly readPage: ReadPage) {}

  /** Calls take turns, or each of several at once would ask for the same versions. */
  reach(version: number): Promise<void> {
    const read = async (): Promise<void> => {
      while (this.versions.length < version) {
        const page = (await this.readPage(this.versions.length)).map(({ value }) => value as TextChange[]);
        this.versions.push(...page);
        this.text = applyChanges(this.text, page.flat());
      }
    };
    const reached = this.reading.then(read, read);
    this.reading = reached;
    return reached;
  }

  between(after: number, upTo?: number): TextChange[] {
    return this.versions.slice(after, upTo).flat();
  }

  textAt(version: number): string {
    return undoChanges(this.text, this.between(version));
  }

  /** The text at that version, for the handler. */
  async show(version: number): Promise<string> {
    await this.reach(version);
    this.given = version;
    return this.textAt(version);
  }
}
