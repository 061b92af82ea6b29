import type { Activity } from "@purser/api/replies";
import type { JSX } from "preact";
import { clip, visible } from "../format.js";
import type { Agent } from "./record.js";

const URL_SHOWN = 200;

/** The tool calls that have no result yet. One whose agent has ended will get none. */
export function runningIn(agents: Agent[]): Activity[] {
  return agents.flatMap(({ end, doings }) => (end || !doings ? [] : [...doings.running.values()]));
}

/** Each once, however many calls drew on it. */
export function sourcesIn(agents: Agent[]): Activity[] {
  const all = agents.flatMap(({ doings }) => doings?.sources ?? []);
  return [...new Map(all.map((source) => [source.url ?? source.text, source])).values()];
}

export function RunningTool({ of: { tool = "", text = "" } }: { of: Activity }): JSX.Element {
  return (
    <>
      <span>{visible(tool)}</span> <span class="muted value">{visible(text)}</span>
    </>
  );
}

/** The address is the link's text, since a title could pass for another site's. Only one of the web is a link. */
export function Source({ of: { text = "", url = "" } }: { of: Pick<Activity, "text" | "url"> }): JSX.Element {
  const address = visible(clip(url, URL_SHOWN));
  return (
    <span>
      <span class="value">{visible(text)}</span>{" "}
      {/^https?:\/\//i.test(url) ? (
        <a class="value" href={url} target="_blank" rel="noopener noreferrer">
          {address}
        </a>
      ) : (
        <span class="muted value">{address}</span>
      )}
    </span>
  );
}
