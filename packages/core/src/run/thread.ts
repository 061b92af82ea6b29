export interface ThreadSummary {
  name: string;
  tenant?: string;
  /** Of the run that was last started on it. */
  role: string;
  /** When one of its runs was last started, or ended. */
  activeAt: number;
  /** The run whose turn it is. */
  liveRun?: string;
  /** When it will be deleted, unless it is used again. Absent while it has a run that has not ended. */
  expiresAt?: number;
}
