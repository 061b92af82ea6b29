import type { Progress } from "@purser/api/replies";
import { useEffect, useState } from "preact/hooks";
import { request, withQuery } from "../api.js";
import { type Fetched, repeat } from "../poll.js";
import { RunRecord } from "./record.js";

const POLL_MS = 500;
/** An index past any run's last agent. */
const NO_AGENTS = 2 ** 31;

export const runPath = (id: string, rest = ""): string => `/runs/${encodeURIComponent(id)}${rest}`;

/** A reply has the states of only so many agents, so the live ones take turns. */
function nextLive({ agents }: RunRecord, from: number): number {
  const later = agents.findIndex(({ end }, index) => index >= from && !end);
  return later >= 0
    ? later
    : Math.max(
        0,
        agents.findIndex(({ end }) => !end),
      );
}

/** Reads all that a run has done, and then what it adds until it ends. */
export function useRun(id: string): Fetched<RunRecord> {
  const [state, setState] = useState<Fetched<RunRecord>>({});
  useEffect(() => {
    let record: RunRecord | undefined;
    let agents = 0;
    return repeat(
      async (signal) => {
        const path = withQuery(`/internal${runPath(id, "/progress")}`, { ...record?.latest.cursors, agents });
        const progress = await request<Progress>(path, undefined, signal);
        if (record?.latest.cursors.line === progress.cursors.line) record.take(progress);
        else record = new RunRecord(progress);
        agents = progress.more ? NO_AGENTS : nextLive(record, agents + progress.agents.length);
        setState({ data: record });
        return progress.more ? 0 : progress.isFinal ? undefined : POLL_MS;
      },
      (error) => setState({ data: record, error }),
    );
  }, [id]);
  return state;
}
