import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Empty } from "./parts.js";
import { useSize } from "./size.js";

const ROW_PX = 32;
const SPARE_ROWS = 8;

interface RowsProps<Item> {
  label: string;
  /** The class that sets the columns. */
  layout: string;
  head: ComponentChildren;
  items: readonly Item[];
  /** An index, or -1. */
  selected: number;
  onSelect(item: Item): void;
  /** The left and right arrows, on the selected row. */
  onFold?(item: Item, isOpen: boolean): void;
  children(item: Item): ComponentChildren;
}

/** A list of any length, of which only the rows in sight are drawn. It is one tab stop, and arrows move in it. */
export function Rows<Item>(props: RowsProps<Item>): JSX.Element {
  const { label, layout, head, items, selected, onSelect, onFold, children } = props;
  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const { height } = useSize(box);
  const id = useId();
  const inSight = Math.floor(height / ROW_PX);

  useLayoutEffect(() => {
    if (!box.current || selected < 0) return;
    const { scrollTop, clientHeight } = box.current;
    // The head takes the height of one row.
    box.current.scrollTop = Math.min(selected * ROW_PX, Math.max(scrollTop, (selected + 2) * ROW_PX - clientHeight));
  }, [selected]);

  function onKeyDown(event: KeyboardEvent): void {
    const current = items[selected];
    if (current && /^Arrow(Left|Right)$/.test(event.key)) onFold?.(current, event.key === "ArrowRight");
    const all = items.length;
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: inSight, PageUp: -inSight, End: all, Home: -all }[event.key];
    const next = move && items[Math.min(all - 1, Math.max(0, selected + move))];
    if (!next) return;
    event.preventDefault();
    onSelect(next);
  }

  const first = Math.max(0, Math.min(Math.floor(top / ROW_PX), items.length - inSight) - SPARE_ROWS);
  return (
    <div
      ref={box}
      class={`rows card ${layout}`}
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={selected < 0 ? undefined : `${id}-${selected}`}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      <div class="row head" aria-hidden="true">
        {head}
      </div>
      {/* A list box may hold only options. The count above it says the same to a screen reader. */}
      <div aria-hidden="true">
        {items.length === 0 && <Empty icon="search" title="Nothing matches these filters" />}
      </div>
      <div style={{ height: `${items.length * ROW_PX}px`, paddingTop: `${first * ROW_PX}px` }}>
        {items.slice(first, first + inSight + 2 * SPARE_ROWS).map((item, offset) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and takes the keys
          <div
            key={first + offset}
            id={`${id}-${first + offset}`}
            class="row"
            role="option"
            aria-selected={first + offset === selected}
            aria-posinset={first + offset + 1}
            aria-setsize={items.length}
            onClick={() => onSelect(item)}
          >
            {children(item)}
          </div>
        ))}
      </div>
    </div>
  );
}
