import { type FilePart, isFile, type PurserError, replaceIn } from "@purser/core";
import { type ArtifactStore, refOf } from "./artifacts.js";

/** A file as journals, envelopes and threads have it: its data is an artifact, so it counts against no payload limit. */
interface StoredFile extends Omit<FilePart, "data"> {
  ref: string;
}

function isStoredFile(value: unknown): value is StoredFile {
  const { type, ref } = value as Partial<StoredFile>;
  return type === "file" && typeof ref === "string" && ref.startsWith("artifact:bytes:") && !("data" in Object(value));
}

function findAll<Found>(value: unknown, matches: (item: unknown) => item is Found): Found[] {
  const all: Found[] = [];
  replaceIn(value, matches, (found) => all.push(found) && found);
  return all;
}

export const filesWithData = (value: unknown): FilePart[] => findAll(value, isFile);

/** A value with each file by the ref that its data has as an artifact. It stores nothing. */
export function withRefs<Value>(value: Value): Value {
  return replaceIn(value, isFile, ({ data, ...described }) => ({
    ...described,
    ref: refOf(Buffer.from(data, "base64")),
  }));
}

/** Moves the files in JSON values to artifacts and back. */
export class Files {
  private readonly refs = new Map<string, string>();
  private readonly contents = new Map<string, string>();

  /** In format 1 no value was a file, so it leaves all as they are. */
  constructor(
    private readonly artifacts: ArtifactStore,
    private readonly isFormat1 = false,
  ) {}

  /** Stores a value's files, and gives it with each by ref. */
  async store<Value>(value: Value): Promise<Value> {
    if (this.isFormat1) return value;
    for (const { data } of findAll(value, isFile)) {
      if (!this.refs.has(data)) this.know(await this.artifacts.put(Buffer.from(data, "base64")), data);
    }
    return this.byRef(value);
  }

  /** The same without I/O, for those of its files that have been stored or loaded here. */
  byRef<Value>(value: Value): Value {
    if (this.refs.size === 0) return value;
    return replaceIn(value, isFile, (found) => {
      const { data, ...described } = found;
      return this.refs.has(data) ? { ...described, ref: this.refs.get(data) } : found;
    });
  }

  /** Gives a stored value with its files' data. One whose artifact is not there is left as it is. */
  async load<Value>(value: Value): Promise<Value> {
    const stored = this.isFormat1 ? [] : findAll(value, isStoredFile);
    if (stored.length === 0) return value;
    for (const { ref } of stored) if (!this.contents.has(ref)) await this.read(ref);
    return this.withData(value);
  }

  /** The same without I/O, for those of its files that have been stored or loaded here. */
  withData<Value>(value: Value): Value {
    if (this.contents.size === 0) return value;
    return replaceIn(value, isStoredFile, (found) => {
      const { ref, ...described } = found;
      return this.contents.has(ref) ? { ...described, data: this.contents.get(ref) } : found;
    });
  }

  /** The artifacts that a stored value needs, as scripts know them. */
  keysIn(value: unknown): string[] {
    const refs = findAll(value, isStoredFile).map(({ ref }) => ref);
    return refs.filter((ref) => this.contents.has(ref)).map((ref) => this.artifacts.keyOf(ref));
  }

  private know(ref: string, data: string): void {
    this.contents.set(ref, data);
    this.refs.set(data, ref);
  }

  private async read(ref: string): Promise<void> {
    try {
      this.know(ref, Buffer.from(await this.artifacts.get<Uint8Array>(ref)).toString("base64"));
    } catch (error) {
      if ((error as PurserError).code !== "unknown_artifact") throw error;
    }
  }
}
