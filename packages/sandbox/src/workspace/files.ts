// `read_file` and `write_file`. They work on the snapshot, and start no process.
import { isUtf8 } from "node:buffer";
import { PurserError, type Staging } from "@purser/core";
import { fromWholeCharacter, PAGE_BYTES, wholeCharacters } from "../pages.js";
import { fileAt, pathOf, quoted, setFile, sizeOf } from "./tree.js";
import type { Workspace } from "./workspace.js";

export interface FileContent {
  bytes: number;
  /** A page of it. Absent with `artifact`. */
  text?: string;
  /** The offset of the next page, or null at the end. */
  next?: number | null;
  /** With `artifact`: the whole file, for `artifacts.get`. */
  ref?: string;
}

export async function readFile(
  workspace: Workspace,
  { call }: Staging<{ path: string; offset: number; artifact: boolean }>,
): Promise<FileContent> {
  const { content } = await workspace.inTurn<{ content: FileContent; workspace?: string }>(async (state) => ({
    content: await call({
      state,
      async run({ path, offset, artifact }, { artifacts }): Promise<FileContent> {
        const snapshot = await workspace.open(state);
        const file = fileAt(snapshot.tree, pathOf(path));
        if (!file)
          throw new PurserError(
            "invalid_path",
            `The workspace has no file ${quoted(pathOf(path))}. Run ls to see what it has.`,
          );
        const bytes = sizeOf(file);
        if (artifact) return { bytes, ref: await artifacts.put(await snapshot.read(file)) };
        const read = await snapshot.read(file, offset, offset + PAGE_BYTES);
        const isLast = offset + read.length >= bytes;
        const page = isLast ? read : wholeCharacters(read);
        const text = offset > 0 ? fromWholeCharacter(page) : page;
        // With its bytes replaced, a file that is read and written back would be damaged.
        if (text.includes(0) || !isUtf8(text))
          throw new PurserError(
            "invalid_input",
            `${quoted(pathOf(path))} is not UTF-8 text. Read it with artifact: true, or convert it with a command.`,
          );
        return { bytes, text: text.toString(), next: isLast ? null : offset + page.length };
      },
    }),
  }));
  return content;
}

export async function writeFile(
  workspace: Workspace,
  { call }: Staging<{ path: string; text: string }>,
): Promise<{ bytes: number }> {
  const { bytes } = await workspace.inTurn((state) =>
    call({
      state,
      async run({ path, text }) {
        const [snapshot, content] = [await workspace.open(state), Buffer.from(text)];
        setFile(snapshot.tree, pathOf(path), await snapshot.add(content), Date.now());
        return { bytes: content.length, ...(await snapshot.save()) };
      },
    }),
  );
  return { bytes };
}
