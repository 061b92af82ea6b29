/** What a tool gave back. */
export interface Output {
  tool: string;
  text: string;
  /** The step that asked for it, if that is known. */
  by?: number;
  /** The same for calls with the same arguments. */
  call?: string;
  /** The log itself marks it as an error. */
  isError?: boolean;
}

/** One message, envelope or span, in the form that the rules and the judge read. */
export interface Step {
  agent: string;
  /** A `person` sets the task and is never a suspect. A `reader` is an agent whose words are mostly pages or files. */
  voice: "person" | "agent" | "reader" | "tool";
  text: string;
  /** Its `msg_id` or span id. */
  id?: string;
  /** The tools that it called, with their arguments. */
  calls?: string;
  outputs?: Output[];
  /** The part of its text whose figures should come from earlier steps. */
  claim?: string;
  /** The same for steps that repeat each other. Default: a long text stands for itself. */
  gist?: string;
  /** Why it failed, if the log records that it did. */
  failure?: string;
  /** It was tried again, and worked. */
  isRecovered?: boolean;
}

/** One run. A step may be read from the file each time that it is asked for. */
export interface Transcript {
  /** Its `correlation_id` or trace id. A chat has a line instead. */
  run: string;
  line?: number;
  /** The numbers of its first and last steps. */
  first: number;
  last: number;
  at(step: number): Step;
  /** The task, if the log has it apart from the steps. */
  task?: string;
  /** The step at which the log records that the run came to its result. A chat never does. */
  finishedAt?: number;
}

export function wordsOf({ text, calls, outputs = [], failure }: Step): string {
  const results = outputs.map((output) => `${output.tool} ${output.isError ? "failed" : "gave"}: ${output.text}`);
  return [failure && `Failed: ${failure}`, text, calls, ...results].filter(Boolean).join("\n");
}
