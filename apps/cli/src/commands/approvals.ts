import { listApprovals } from "@purser/store/agent/approvals";
import { readRun } from "@purser/store/run/runs";
import { adviser } from "../advice.js";
import type { FleetFlags, JsonFlags } from "../flags.js";
import { openKnownFleet } from "../redis.js";
import { print, printJson, say } from "../terminal.js";
import { commandLines, questionLines } from "../view/approvals.js";

export async function approvals(options: FleetFlags & JsonFlags & { run?: string; tenant?: string }): Promise<void> {
  const store = await openKnownFleet(options);
  // A mistyped id would otherwise look like a run with no questions.
  if (options.run !== undefined) await readRun(store, options.run);
  const open = (await listApprovals(store, options.run)).filter(({ tenant }) => tenant === (options.tenant ?? tenant));
  if (options.json) return void (await printJson(open));
  if (open.length === 0) say("No question is open.");
  const advise = adviser(store.fleet, options);
  await print(open.flatMap((approval) => ["", ...questionLines(approval), ...commandLines(approval, advise)]).slice(1));
}
