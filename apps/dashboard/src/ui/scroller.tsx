import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A box that may scroll. While it does, Tab reaches it, so that the arrow keys can scroll it. */
export function Scroller({ look, children }: { look: string; children: ComponentChildren }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [scrolls, setScrolls] = useState(false);
  useLayoutEffect(() => {
    const box = element.current as HTMLElement;
    const observer = new ResizeObserver(() =>
      setScrolls(box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight),
    );
    for (const one of [box, ...box.children]) observer.observe(one);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={element} class={look} tabIndex={scrolls ? 0 : -1}>
      {children}
    </div>
  );
}
