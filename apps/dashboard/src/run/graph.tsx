import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { clip, count, plural, visible, withUnit, words } from "../format.js";
import { linkTo, linkWith } from "../place.js";
import { Card, toneOf } from "../ui/parts.js";
import { runPath } from "./follow.js";
import { BOX, layOut, type Point } from "./layout.js";
import { pick, type ViewProps } from "./links.js";
import { type Box, shapeOf } from "./shape.js";

/** How far a wide graph shrinks before it scrolls. */
const MIN_SCALE = 0.7;
const CYCLES_SHOWN = 3;

/** A group has the colour of its member that most needs a look. */
const URGENCY = ["bad", "warn", "live", "plain", "good"];

function describe({ isGroup, members, spent }: Box): { tone: string; detail: string } {
  const tones = members.map(({ status }) => toneOf(status));
  const tone = URGENCY.find((one) => tones.some((own) => own === one)) ?? "plain";
  const failed = tones.filter((own) => own === "bad").length;
  const state = isGroup ? failed > 0 && `${count(failed)} failed` : words(members[0]?.status ?? "");
  const cost = spent.usd > 0 ? withUnit("usd", spent.usd) : withUnit("tokens", spent.tokens);
  return { tone, detail: members.length > 0 ? [state, cost].filter(Boolean).join(" · ") : "every listener" };
}

function Node({ box, at, record, query }: ViewProps & { box: Box; at: Point }): JSX.Element {
  const { name, isGroup, members, isOnCycle } = box;
  const { tone, detail } = describe(box);
  const viewOf = (tab: string, filter: Record<string, string>): string =>
    linkTo(runPath(record.latest.run.runId, tab), filter);
  const link = isGroup
    ? viewOf("/timeline", { role: name })
    : members.length > 0
      ? linkWith(pick({ agent: name }))
      : viewOf("/envelopes", { search: name.slice(0, "@topic".length) });
  const label = `${isGroup ? `${plural(members.length, "agent")} of the role ` : ""}${name}: ${detail}${isOnCycle ? ", on a cycle" : ""}`;
  return (
    <a href={link} class={`node ${tone} ${isOnCycle ? "cycle" : ""}`} aria-current={!isGroup && query.agent === name}>
      <title>{visible(label)}</title>
      <g transform={`translate(${at.x} ${at.y})`}>
        {members.length > 1 && <rect x="5" y="5" rx="10" {...BOX} />}
        <rect rx="10" {...BOX} />
        <circle cx="18" cy="21" r="4" />
        <text x="30" y="25" class="name">
          {clip(visible(name), isGroup ? 13 : 18)}
          {isGroup && <tspan class="detail"> × {count(members.length)}</tspan>}
        </text>
        <text x="14" y="44" class="detail">
          {clip(detail, 29)}
        </text>
      </g>
    </a>
  );
}

export function Graph({ record, query }: ViewProps): JSX.Element {
  const shape = useMemo(() => shapeOf(record), [record.revision]);
  // Counts and states change far more often than what is joined to what, and only that needs a new layout.
  const outline = JSON.stringify([
    shape.boxes.map(({ key }) => key),
    shape.arrows.map(({ from, to, kind }) => [from, to, kind]),
  ]);
  const { width, height, boxes, arrows } = useMemo(() => layOut(shape), [outline]);
  const cycles = [...record.cycles.values()];
  const legend = (
    <span class="legend">
      <span class="key task">task</span>
      <span class="key message">message</span>
      {cycles.length > 0 && <span class="key cycle">cycle</span>}
    </span>
  );
  return (
    <Card title="Agents" aside={legend}>
      <div class="graph">
        <svg
          aria-label="The agents, and what they sent each other"
          viewBox={`0 0 ${width} ${height}`}
          style={{ maxWidth: `${width}px`, minWidth: `${width * MIN_SCALE}px` }}
        >
          {["plain", "cycle"].map((look) => (
            <marker
              key={look}
              id={`tip-${look}`}
              class={look}
              viewBox="0 0 8 8"
              refX="7.5"
              refY="4"
              markerWidth="9"
              markerHeight="9"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0 0.5L8 4 0 7.5z" />
            </marker>
          ))}
          {arrows.map(({ path, label }, index) => {
            const { from, to, kind, count: sent, isOnCycle } = shape.arrows[index] as (typeof shape.arrows)[number];
            return (
              <g key={`${from} ${to} ${kind}`} class={`arrow ${kind} ${isOnCycle ? "cycle" : ""}`}>
                <path d={path} marker-end={`url(#tip-${isOnCycle ? "cycle" : "plain"})`} />
                {sent !== 1 && <text {...label}>{kind === "wait" ? "waits" : `×${count(sent)}`}</text>}
              </g>
            );
          })}
          {shape.boxes.map((box, index) => (
            <Node key={box.key} box={box} at={boxes[index] as Point} record={record} query={query} />
          ))}
        </svg>
      </div>
      {cycles.length > 0 && (
        <footer class="cycles">
          {cycles.slice(0, CYCLES_SHOWN).map((cycle) => (
            <span key={cycle.join()}>
              <strong class="ink bad">Cycle</strong> {clip(visible(cycle.join(" → ")), 300)}
            </span>
          ))}
          {cycles.length > CYCLES_SHOWN && <span class="muted">and {count(cycles.length - CYCLES_SHOWN)} more</span>}
        </footer>
      )}
    </Card>
  );
}
