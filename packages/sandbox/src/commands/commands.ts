import { backgroundOf, insideOf, News, stateOf } from "@purser/agents";
import { type Context, messageOf, PurserError, type Staging, type ToolCallInfo } from "@purser/core";
import { z } from "zod";
import type { Policy } from "../options.js";
import { PAGE_BYTES, wholeCharacters } from "../pages.js";
import { workspaceOf } from "../workspace/workspace.js";
import { lengthOf, Output, readSegments, type Segment } from "./output.js";
import { BackgroundProcess, lostCommand, type Prompt } from "./process.js";
import { type CommandResult, type OutputPage, type Ran, resultOf, sentences } from "./results.js";
import { runJob, TRANSFER_MS } from "./run.js";

const MAX_IN_BACKGROUND = 4;
const AT_PROMPT =
  "A background command seems to be waiting for input, which it cannot be given. It is still running. Stop it, and run it in a way that asks nothing.";
/** With these the command never began. */
const NOT_BEGUN = ["sandbox_unavailable", "invalid_workspace", "workspace_too_large"];

/** What a person is asked for, when the outcome of a command with network is unknown. */
const ranSchema = z.looseObject({ exitCode: z.int().nullable(), output: z.string() });

type Request = { command: string; background: boolean };

/** A command whose output can be read. */
interface Known {
  segments: Segment[];
  /** Set once it has ended. */
  result?: CommandResult;
  background?: { process: BackgroundProcess; ending: Promise<CommandResult>; news: News; prompt?: Prompt };
}

/** An instance's commands. It may have tools of several sandboxes, so each command brings its own policy. */
export class Commands {
  private readonly known = new Map<string, Known>();
  private count = 0;
  private inBackground = 0;

  constructor(private readonly ctx: Context) {}

  async run(policy: Policy, { call }: Staging<Request>): Promise<CommandResult> {
    const { ctx } = this;
    const { timeoutMs } = policy;
    const id = `command-${++this.count}`;
    async function attempt(command: string, workspace: string, info: ToolCallInfo): Promise<Ran> {
      try {
        return await runJob(
          id,
          { policy, command, workspace, timeoutMs, keepsInput: false },
          new Output(info.artifacts),
          info,
        );
      } catch (error) {
        if (policy.allowHosts.length === 0 || NOT_BEGUN.includes((error as PurserError).code)) throw error;
        throw new PurserError("unknown_outcome", messageOf(error));
      }
    }
    const { segments = [], ...ran } = await workspaceOf(ctx, policy).inTurn((state) =>
      call({ state, output: ranSchema, run: ({ command }, info) => attempt(command, state, info) }),
    );
    if (segments.length === 0) return resultOf(ran);
    this.known.set(id, { segments, result: resultOf(ran) });
    return resultOf({ ...ran, id });
  }

  /** It takes two calls: one that may need approval and returns at once, and one that stays open while the command runs. */
  async start(policy: Policy, { command }: Request, staging: Staging<Request>): Promise<CommandResult> {
    if (this.inBackground >= MAX_IN_BACKGROUND)
      throw new PurserError(
        "too_many_commands",
        `${MAX_IN_BACKGROUND} commands are in the background already. Wait for one, or stop it.`,
      );
    const id = `command-${++this.count}`;
    const begin = async (): Promise<NonNullable<Known["background"]>> => {
      this.inBackground++;
      const background = await this.begin(id, policy, command, staging).catch((error) => {
        this.inBackground--;
        throw error;
      });
      void Promise.allSettled([background.ending]).then(() => this.inBackground--);
      return background;
    };
    // Only Purser's own loop gives notices.
    if (!staging.asked || staging.asked.sdkOptions) {
      await begin();
      return { exitCode: null, output: "", id, note: "It has started. To await its end, call read_output with wait." };
    }
    const { note } = await backgroundOf(this.ctx).start(async () => {
      const { ending, news, process } = await begin();
      return { id, news, result: ending, stop: async () => process.stop() };
    });
    return { exitCode: null, output: "", id, note };
  }

  private async begin(
    id: string,
    policy: Policy,
    command: string,
    { call }: Staging<Request>,
  ): Promise<NonNullable<Known["background"]>> {
    const { ctx } = this;
    const workspace = workspaceOf(ctx, policy);
    // Only the worker that made the first call may run the command, and only once. So any other try finds it lost.
    let mayRun = false;
    const { workspace: base } = await workspace.inTurn(async (state) => {
      const grant = (): object => {
        mayRun = true;
        return { id };
      };
      await call({ state, effect: "idempotent", run: grant });
      return { workspace: state };
    });

    const process = new BackgroundProcess();
    const job = { policy, command, workspace: base, timeoutMs: policy.backgroundTimeoutMs, keepsInput: true };
    async function run(_: Request, info: ToolCallInfo): Promise<Ran> {
      if (!mayRun) return lostCommand(id, (await insideOf(ctx).progressOf(info.callId)) as Segment[], info.artifacts);
      mayRun = false;
      return process.run(id, job, info);
    }
    const timeoutMs = job.timeoutMs + TRANSFER_MS;
    const ending = call({ isSequel: true, state: [id, base], effect: "idempotent", timeoutMs, run })
      .finally(() => process.end())
      .then(async (ran) => {
        const { conflicts, note } = await workspace.bringIn(id, base, ran.workspace ?? base);
        known.segments = ran.segments ?? [];
        known.result = resultOf({ ...ran, id, conflicts, note: sentences(ran.note, note) });
        process.output = undefined;
        return known.result;
      });
    ending.catch((error) => {
      known.result = { exitCode: null, output: "", id, stopped: "lost", note: messageOf(error) };
      process.output = undefined;
    });
    const background = { process, ending, news: new News() };
    const known: Known = { segments: [], background };
    this.known.set(id, known);
    // Whatever ends a watch early ends the command's own call too.
    this.watch(id, background).catch(() => {});
    return background;
  }

  private async watch(id: string, background: NonNullable<Known["background"]>): Promise<void> {
    for (;;) {
      const prompt = await this.ctx.step(`watch ${id}`, ({ signal }) => background.process.nextPrompt(signal));
      if (!prompt) return;
      background.prompt = prompt;
      background.news.add(AT_PROMPT, { prompt: prompt.line });
    }
  }

  async stop(id: string): Promise<CommandResult> {
    const { result, background } = this.find(id);
    background?.process.stop();
    return result ?? (background?.ending as Promise<CommandResult>);
  }

  async read(
    { id, offset, wait }: { id: string; offset: number; wait: boolean },
    staging: Staging<unknown>,
  ): Promise<OutputPage> {
    const known = this.find(id);
    const { background } = known;
    if (background && wait) {
      const heard = background.news.items.length;
      // A reader that has had the prompt already is waiting for something else.
      if ((background.prompt?.offset ?? 0) > offset) {
        const page = await this.page(known, offset, staging);
        // Otherwise the command has gone on past it.
        if (!page.running || page.prompt !== undefined) return page;
      }
      await Promise.race([background.ending, background.news.beyond(heard)]);
    }
    return this.page(known, offset, staging);
  }

  private page(known: Known, offset: number, { call }: Staging<unknown>): Promise<OutputPage> {
    const { background } = known;
    return call({
      async run(_, { artifacts }): Promise<OutputPage> {
        const { result, segments } = known;
        const live = background?.process.output;
        const end = offset + PAGE_BYTES;
        const read = await (live?.read(offset, end) ?? readSegments(artifacts, segments, offset, end));
        const isLast = result && end >= lengthOf(segments);
        const page = isLast ? read : wholeCharacters(read);
        const { id: __, ...ending } = result ?? {};
        const prompt = live && background?.prompt?.offset === live.length ? background.prompt.line : undefined;
        return {
          ...ending,
          output: page.toString(),
          next: isLast ? null : offset + page.length,
          running: !result,
          prompt,
        };
      },
    });
  }

  private find(id: string): Known {
    const known = this.known.get(id);
    if (known) return known;
    const ids = [...this.known.keys()].slice(-20).join(", ") || "none";
    throw new PurserError(
      "invalid_input",
      `You have no command ${JSON.stringify(id)}. Use the id that run_command gave; you have: ${ids}.`,
    );
  }
}

export const commandsOf = (ctx: Context): Commands => stateOf(ctx, "commands", () => new Commands(ctx));
