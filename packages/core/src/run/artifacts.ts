/** In characters for text, as `String.slice` counts them, and in bytes otherwise. `end` is not included. Default: all of it. */
export interface Range {
  start?: number;
  end?: number;
}

/** Large content by reference. A ref is a hash of the content, and opens it only within the same tenant. */
export interface Artifacts {
  /** Resolves with its ref. The same content is stored once. */
  put(content: string | Uint8Array): Promise<string>;
  /** Resolves with text or bytes, whichever was put. Throws `unknown_artifact` if it is gone. */
  get<Content extends string | Uint8Array = string>(ref: string, range?: Range): Promise<Content>;
}
