import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Control } from "./controls.js";
import { blankOf, draftOf, type Fault, FormError, jsonOf, Typed } from "./draft.js";
import { shapeOf } from "./shape.js";

interface EditorOptions {
  label: string;
  schema?: unknown;
  isRequired: boolean;
  /** Default: the schema's defaults. */
  initial?: unknown;
}

export interface Editor {
  view: JSX.Element;
  /** `undefined` if it is left out. If it cannot be JSON, this marks the field and throws. */
  json(): string | undefined;
  /** Shows each of the API's faults by its field. */
  mark(faults: Fault[]): void;
  clear(): void;
}

/** One value, as a form that is made from its schema or, at the press of a button, as JSON. */
export function useEditor({ label, schema, isRequired, initial }: EditorOptions): Editor {
  const shape = useMemo(() => shapeOf(schema), [schema]);
  const blank = (): unknown => blankOf(shape, isRequired);
  const [draft, setDraft] = useState<unknown>(() => (initial === undefined ? blank() : initial));
  const [isJson, setIsJson] = useState(false);
  const [faults, mark] = useState<Fault[]>([]);

  function json(): string | undefined {
    try {
      const written = jsonOf(draft);
      mark([]);
      return written;
    } catch (error) {
      if (error instanceof FormError) mark(error.fields);
      throw error;
    }
  }

  function toggle(): void {
    try {
      setDraft(isJson ? (json() === undefined ? blank() : draftOf(json())) : new Typed("json", json() ?? ""));
      setIsJson(!isJson);
    } catch (error) {
      // Its field has been marked.
      if (!(error instanceof FormError)) throw error;
    }
  }

  const view = (
    <div class="editor">
      <Control
        shape={isJson ? { kind: "json", schema } : shape}
        {...{ label, isRequired, draft, faults }}
        onChange={setDraft}
      />
      {shape.kind !== "json" && (
        <button type="button" class="link" onClick={toggle}>
          {isJson ? "Edit as a form" : "Edit as JSON"}
        </button>
      )}
    </div>
  );
  return { view, json, mark, clear: () => setDraft(isJson ? undefined : blank()) };
}
