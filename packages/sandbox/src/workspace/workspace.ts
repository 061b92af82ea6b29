import { posix } from "node:path";
import { insideOf, stateOf } from "@purser/agents";
import { type Context, digest, type FilePart, splitFiles } from "@purser/core";
import { merge } from "./merge.js";
import { isSnapshotRef, type Saved, Snapshot } from "./snapshot.js";
import { contentOf, fileAt, pathOf, setFile, TOO_LARGE, type Tree, type TreeLimits, toText } from "./tree.js";

const MAX_CONFLICTS = 100;

/** A file's own name if that is a free path in the workspace; otherwise one with its number. */
function placeFor(tree: Tree, { filename = "" }: FilePart, number: number): string {
  const base = posix.basename(filename);
  for (const name of [filename, base, `${number}-${base}`].filter(() => base !== "")) {
    try {
      if (!fileAt(tree, pathOf(name))) return pathOf(name);
    } catch {}
  }
  for (let free = number; ; free++) if (!tree.has(`file-${free}`)) return `file-${free}`;
}

/** What is the same for all of an instance's tools, even those of two sandboxes. */
interface State {
  ref?: string;
  line: Promise<unknown>;
}

/** An instance's workspace. All that it knows came from outcomes, so a replay on any worker knows the same. */
export class Workspace {
  constructor(
    private readonly ctx: Context,
    private readonly limits: TreeLimits,
    private readonly state: State,
  ) {}

  /** Only for use inside a step or a call. */
  open(ref: string | undefined): Promise<Snapshot> {
    return Snapshot.open(insideOf(this.ctx).artifacts, ref, this.limits);
  }

  /** Does `use` when all that was asked before has ended. The `workspace` that it gives, if any, is the next state. */
  inTurn<Result extends { workspace?: string }>(use: (ref: string) => Promise<Result>): Promise<Result> {
    const { state } = this;
    const turn = state.line.then(async () => {
      state.ref ??= (await this.ctx.step("workspace", () => this.begin())).workspace;
      const result = await use(state.ref);
      state.ref = result.workspace ?? state.ref;
      return result;
    });
    state.line = turn.catch(() => {});
    return turn;
  }

  /** Brings in what a background command has made of `base`. */
  bringIn(id: string, base: string, theirs: string): Promise<{ conflicts?: string[]; note?: string }> {
    return this.inTurn(async (current): Promise<Partial<Saved>> => {
      if (theirs === base) return {};
      if (current === base) return { workspace: theirs };
      const name = `merge ${id} ${digest([base, current, theirs]).slice(0, 8)}`;
      return this.ctx.step(name, () => this.merged(id, base, current, theirs));
    }) as Promise<object>;
  }

  private async merged(
    id: string,
    base: string,
    current: string,
    theirs: string,
  ): Promise<Partial<Saved> & { conflicts?: string[]; note?: string }> {
    const [was, ours, its] = await Promise.all([this.open(base), this.open(current), this.open(theirs)]);
    const { tree, conflicts } = merge(was.tree, ours.tree, its.tree, `.${id}`);
    try {
      const saved = await ours.save(tree);
      if (conflicts.length === 0) return saved;
      const note = `Both it and the workspace changed ${conflicts.length} of the paths; see conflicts. The workspace's stand, and the command's files are beside them, ending in ".${id}", unless their folder is gone.`;
      return { ...saved, conflicts: conflicts.slice(0, MAX_CONFLICTS).map(toText), note };
    } catch (error) {
      if ((error as { code?: string }).code !== TOO_LARGE) throw error;
      return { note: `${(error as Error).message} None of its changes were kept.` };
    }
  }

  private async begin(): Promise<Saved> {
    const { input } = insideOf(this.ctx);
    const { workspace } = Object(input) as { workspace?: unknown };
    const snapshot = await this.open(isSnapshotRef(workspace) ? workspace : undefined);
    const alone: Tree = new Map();
    for (const [index, file] of [...this.ctx.files, ...splitFiles(input).files].entries()) {
      const blocks = await snapshot.add(Buffer.from(file.data, "base64"));
      // One that takes over has the run's files again, and its snapshot may have them already, where they would lie alone.
      const path = placeFor(alone, file, index + 1);
      setFile(alone, path, blocks, 0);
      const there = snapshot.tree.get(path);
      if (there?.type === "file" && contentOf(there.blocks) === contentOf(blocks)) continue;
      setFile(snapshot.tree, placeFor(snapshot.tree, file, index + 1), blocks, Date.now());
    }
    return snapshot.save();
  }
}

export const workspaceOf = (ctx: Context, limits: TreeLimits): Workspace =>
  new Workspace(
    ctx,
    limits,
    stateOf(ctx, "workspace", () => ({ line: Promise.resolve() })),
  );
