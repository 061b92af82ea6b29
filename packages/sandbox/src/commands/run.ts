import type { ToolCallInfo } from "@purser/core";
import { launch } from "../isolation/launch.js";
import type { Job } from "../isolation/protocol.js";
import { PAGE_BYTES } from "../pages.js";
import { excerptOf, type Output } from "./output.js";
import { type Ran, sentences, whyStopped } from "./results.js";

/** A call has this much longer than its command, to fetch the workspace and to store it. */
export const TRANSFER_MS = 300_000;

/** One try of a command, inside a tool call. */
export async function runJob(
  id: string,
  job: Job,
  output: Output,
  { artifacts, signal }: ToolCallInfo,
  stopRequest?: AbortSignal,
): Promise<Ran> {
  const write = (bytes: Uint8Array): Promise<void> => output.write(bytes);
  const { notes, ...finished } = await launch(job, { blobs: artifacts, write, signal, stopRequest });
  const excerpt = await excerptOf(id, output.length, (start, end) => output.read(start, end));
  if (job.keepsInput || output.length > PAGE_BYTES) await output.flush();
  const { stopped } = finished;
  const why = stopped && stopped !== "request" ? whyStopped(stopped, job.policy, job.timeoutMs) : undefined;
  return { ...finished, output: excerpt, note: sentences(why, ...notes), segments: output.segments };
}
