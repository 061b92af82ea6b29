import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { clip, count, plural, visible } from "../format.js";
import { save, WithRefs } from "./file-link.js";
import { LongText } from "./long-text.js";

const [TEXT_SHOWN, LEAST_TEXT_SHOWN, KEY_SHOWN] = [1_200, 100, 200];
const [ENTRIES_SHOWN, LEVELS_OPEN] = [30, 3];
/** About how many fields are drawn at one asking. A list that is longer than this is shown whole as lines of text. */
const ROOM = 600;

interface ValueProps {
  of: unknown;
  depth?: number;
  /** Its share of `ROOM`. Without one, 30 lists of 30 lists of 30 would all be drawn. */
  room?: number;
  /** That of the stored file which it is the ref of. */
  filename?: string;
}

interface ToggleProps {
  isOpen: boolean;
  onToggle(isOpen: boolean): void;
  /** What opening it shows. */
  label: string;
  /** Offered once it is open, since a copy of long text gains a line break after each piece. */
  download?: [name: string, content: () => string];
}

/** It stays when it is pressed, and so keeps the focus. */
function Toggle({ isOpen, onToggle, label, download }: ToggleProps): JSX.Element {
  return (
    <span class="inline toggle">
      <button type="button" class="link" aria-expanded={isOpen} onClick={() => onToggle(!isOpen)}>
        {isOpen ? "Show less" : label}
      </button>
      {isOpen && download && (
        <button type="button" class="link" onClick={() => save(new Blob([download[1]()]), download[0])}>
          Download
        </button>
      )}
    </span>
  );
}

function Text({ of, room = ROOM, filename }: ValueProps & { of: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const shown = Math.min(TEXT_SHOWN, Math.ceil(Math.max(1, room) * LEAST_TEXT_SHOWN));
  const isLong = of.length > shown;
  return (
    <span class="value">
      {isLong && isOpen ? <LongText text={of} /> : <WithRefs text={clip(of, shown)} name={filename} />}
      {isLong && !isOpen && " "}
      {isLong && (
        <Toggle
          isOpen={isOpen}
          onToggle={setOpen}
          label={`Show all ${count(of.length)} characters`}
          download={["value.txt", () => of]}
        />
      )}
    </span>
  );
}

function Lines({ entries }: { entries: [string, unknown][] }): JSX.Element {
  const text = useMemo(() => entries.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join("\n"), [entries]);
  return <LongText text={text} />;
}

function Fields({ of, depth = 0, room = ROOM }: ValueProps & { of: object }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const entries = useMemo(() => Object.entries(of), [of]);
  if (entries.length === 0) return <span class="value literal">{JSON.stringify(of)}</span>;

  const isFolded = depth >= LEVELS_OPEN || Math.min(entries.length, ENTRIES_SHOWN) > room;
  const atFirst = isFolded ? 0 : ENTRIES_SHOWN;
  const isTooMany = entries.length > ROOM;
  const shown = isOpen && !isTooMany ? entries : entries.slice(0, isOpen ? 0 : atFirst);
  const all = plural(entries.length, Array.isArray(of) ? "item" : "field");
  const { filename } = of as { filename?: unknown };
  return (
    <>
      {isOpen && isTooMany && <Lines entries={entries} />}
      {shown.length > 0 && (
        <dl class="fields">
          {shown.map(([key, value]) => (
            <div key={key} class={hasFields(value) ? "nest" : undefined}>
              <dt>{visible(clip(key, KEY_SHOWN))}</dt>
              <dd>
                <Value
                  of={value}
                  depth={depth + 1}
                  room={(isOpen ? ROOM : room) / shown.length}
                  filename={typeof filename === "string" ? filename : undefined}
                />
              </dd>
            </div>
          ))}
        </dl>
      )}
      {entries.length > atFirst && (
        <Toggle
          isOpen={isOpen}
          onToggle={setOpen}
          label={isFolded ? all : `Show all ${all}`}
          download={isTooMany ? ["value.json", () => JSON.stringify(of)] : undefined}
        />
      )}
    </>
  );
}

function hasFields(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return (Array.isArray(value) ? value : Object.keys(value)).length > 0;
}

/**
 * Any JSON that a user or an agent wrote, as text, with refs to artifacts as links.
 * What is long, wide or deep is drawn only when it is asked for.
 */
export function Value(props: ValueProps): JSX.Element {
  const { of } = props;
  if (typeof of === "string" && of !== "") return <Text {...props} of={of} />;
  if (typeof of === "object" && of !== null) return <Fields {...props} of={of} />;
  return of === undefined ? <span class="muted">None</span> : <span class="value literal">{JSON.stringify(of)}</span>;
}
