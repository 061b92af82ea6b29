export type Editor = typeof import("./locate.js") & typeof import("./merge.js");

/** Yjs sets this, and prints a warning if it was set. The bundled copy shares nothing with one that a fleet imports. */
const YJS_MARK = "__ $YJS$ __";

let loading: Promise<Editor> | undefined;

async function load(): Promise<Editor> {
  const mark: unknown = Reflect.get(globalThis, YJS_MARK);
  Reflect.set(globalThis, YJS_MARK, undefined);
  try {
    return { ...(await import("./locate.js")), ...(await import("./merge.js")) };
  } finally {
    Reflect.set(globalThis, YJS_MARK, mark);
  }
}

/** Most fleets edit no document, and so never load these libraries. */
export function loadEditor(): Promise<Editor> {
  loading ??= load();
  return loading;
}
