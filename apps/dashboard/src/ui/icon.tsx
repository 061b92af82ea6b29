import type { JSX } from "preact";

const PATHS = {
  fleet: "M2.5 2.5h4.5v4.5H2.5zM9 2.5h4.5v4.5H9zM2.5 9h4.5v4.5H2.5zM9 9h4.5v4.5H9z",
  runs: "M1.5 8h3l2-5 3 10 2-5h3",
  inbox: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.7h3l1-1.7H14",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  chart: "M2.5 2.5v11h11M5.5 11V8M8.5 11V4.5M11.5 11V6.5",
  play: "M4.5 2.8v10.4L13 8z",
  chat: "M2.5 3h11v8H7l-3 2.5V11H2.5z",
  decision: "M8 2.2a5.8 5.8 0 1 0 0 11.6A5.8 5.8 0 0 0 8 2.2zM5.5 8.2l1.8 1.8 3.2-3.6",
  thread: "M2 2.5h9v6H5.5l-2 1.8V8.5H2zM13 6h1v6h-1.5v1.8l-2-1.8H6.5v-1.2",
  memory: "M3 4c0-2.4 10-2.4 10 0S3 6.4 3 4v8c0 2.4 10 2.4 10 0V4M3 8c0 2.4 10 2.4 10 0",
  server: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
  clock: "M8 2.2a5.8 5.8 0 1 0 0 11.6A5.8 5.8 0 0 0 8 2.2zM8 4.8V8l2.2 1.4",
  send: "M14 2L2 6.8l4.8 2.4L9.2 14zM14 2L6.8 9.2",
  power: "M8 2v6M4.6 4.3a5.2 5.2 0 1 0 6.8 0",
  alert: "M8 2.2l6.3 11.3H1.7zM8 6.5v3M8 11.5v.1",
  check: "M3 8.5l3.2 3.2L13 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  caret: "M6 4l4 4-4 4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3L14 14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
