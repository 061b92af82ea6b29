// The shapes of replies, for the dashboard, which imports only types.

export type { SavedCase } from "@purser/client";
export type { Figures, Trends } from "@purser/store/find/trends";
export type { Activity } from "./activity.js";
export type { Moment } from "./moments.js";
export type { Outline } from "./outline.js";
export type { Page } from "./paging.js";
export type { Decided, Inspected } from "./routes/approvals.js";
export type { CallNews, Said } from "./routes/calls.js";
export type { TrendRange } from "./routes/find.js";
export type { MemoryView } from "./routes/memories.js";
export type { CallerView, Overview } from "./routes/overview.js";
export type { Progress } from "./routes/progress.js";
export type { BoardConflict, BoardEntry } from "./routes/records.js";
export type { Comparison } from "./routes/reruns.js";
export type { Forms } from "./routes/roles.js";
export type { Turns } from "./routes/threads.js";
export type { Turn } from "./turns.js";
