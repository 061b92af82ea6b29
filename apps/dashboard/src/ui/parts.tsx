import type { Balance, Dimension } from "@purser/core";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { amount, UNITS, visible, words } from "../format.js";
import { Icon, type IconName } from "./icon.js";
import { Scroller } from "./scroller.js";

interface Parent {
  children?: ComponentChildren;
}

/** Colour says one thing everywhere: at work, went well, needs a person, went wrong, or none of those. */
export type Tone = "live" | "good" | "warn" | "bad" | "plain";

const STATUSES: Record<Exclude<Tone, "bad">, string[]> = {
  live: ["running", "live"],
  good: ["done", "decided", "closed", "accepted"],
  warn: ["parked", "paused", "half_open", "needs_human", "reask"],
  plain: ["queued", "due", "waiting", "cancelled", "handed_off", "ended"],
};

export function toneOf(status: string): Tone {
  return (Object.entries(STATUSES).find(([, all]) => all.includes(status))?.[0] as Tone) ?? "bad";
}

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Status({ of }: { of: string }): JSX.Element {
  return <span class={`badge status ${toneOf(of)}`}>{words(of)}</span>;
}

export function Heading({ title, note, children }: Parent & { title: string; note?: ComponentChildren }): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Purser`;
  }, [title]);
  return (
    <header class="heading">
      <h1>{title}</h1>
      <span class="muted grow inline">{note}</span>
      {children}
    </header>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{visible(title)}</h2>
        <span class="muted inline">{aside}</span>
      </header>
      {children}
    </section>
  );
}

export function Stat({ label, note, children }: Parent & { label: string; note?: ComponentChildren }): JSX.Element {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>
        <strong>{children}</strong> <span class="muted">{note}</span>
      </dd>
    </div>
  );
}

export function Fact({ label, children }: Parent & { label: string }): JSX.Element {
  return (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  );
}

interface MeterProps {
  share: number;
  /** Drawn after `share`, and fainter. */
  held?: number;
  /** Whether the whole is a limit, which it is bad to be near. */
  isLimit?: boolean;
}

export function Meter({ share, held = 0, isLimit }: MeterProps): JSX.Element {
  const width = (part: number) => ({ width: `${Math.min(1, Math.max(0, part || 0)) * 100}%` });
  return (
    <span class={`meter ${isLimit && share >= 0.8 ? "near" : ""}`} aria-hidden="true">
      <i style={width(share)} />
      <i class="held" style={width(held)} />
    </span>
  );
}

export function Spend({ dimension, balance }: { dimension: Dimension; balance: Balance }): JSX.Element {
  const { spent, estimated, held, limit } = balance;
  const note = (
    <>
      {limit !== null && `of ${amount(dimension, limit)}`}
      {estimated > 0 && ` · ${amount(dimension, estimated)}\u00a0estimated`}
      {held > 0 && ` · ${amount(dimension, held)} held`}
      {limit !== null && <Meter share={spent / limit} held={held / limit} isLimit />}
    </>
  );
  return (
    <Stat label={UNITS[dimension]} note={note}>
      {amount(dimension, spent)}
    </Stat>
  );
}

export function Empty({ icon, title, children }: Parent & { icon?: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Notice({ tone, title, children }: Parent & { tone: Tone; title: string }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : "alert"} />
      <div>
        <strong>{visible(title)}</strong> {children}
      </div>
    </div>
  );
}

interface TableProps extends Parent {
  /** A heading that starts with `>` is over numbers, and is set to the right. */
  columns: (string | false)[];
  /** On a phone, each row wraps and its cells carry their headings. Otherwise the table scrolls sideways. */
  wraps?: boolean;
}

export function Table({ columns, wraps, children }: TableProps): JSX.Element {
  const table = useRef<HTMLTableElement>(null);
  useLayoutEffect(() => {
    if (!wraps) return;
    const [head, ...rows] = table.current?.rows ?? [];
    for (const cell of rows.flatMap((row) => [...row.cells])) {
      cell.dataset.heading = (cell.colSpan === 1 && head?.cells[cell.cellIndex]?.textContent) || "";
    }
  });
  return (
    <Scroller look="scroll-x">
      <table ref={table} class={wraps ? "wraps" : undefined}>
        <thead>
          <tr>
            {columns.map((name, index) =>
              name ? (
                <th key={index} class={name.startsWith(">") ? "num" : undefined}>
                  {name.replace(/^>/, "")}
                </th>
              ) : (
                name === "" && <td key={index} />
              ),
            )}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </Scroller>
  );
}
