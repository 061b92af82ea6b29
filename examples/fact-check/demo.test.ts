import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { prepare, report } from "./demo.js";
import { MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES } from "./folder.js";

type Files = Record<string, string | Buffer>;
const claim = "The timeout is 10 seconds.";

function folderOf(files: Files): string {
  const folder = mkdtempSync(join(tmpdir(), "fact check "));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

const copies = (count: number, text: string): Files =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${index}.md`, text]));

test.each([
  [1, "searched the one document for"],
  [2, "searched 2 documents for"],
])("the report counts its documents in good English (%i)", (documents, words) => {
  const output = {
    claim,
    answer: "unsettled",
    model: null,
    documents,
    findings: [],
    related: [],
    unread: [],
    verdict: null,
  };
  expect(report({ stopReason: "done", output } as never, { color: false, width: 200 })).toContain(words);
});

test("a folder is read as it is found, and what is left out is named", async () => {
  const docs = folderOf({
    "my notes/接口 说明.MD": "\uFEFFUpdated: 2026-03-02\r\n\r\n超时为10秒。",
    "old.txt": "Date: 01/02/2024",
    "empty.md": "",
    "scan.pdf": "%PDF-1.7",
    ".git/notes.md": "Hidden.",
    "node_modules/a/README.md": "Not ours.",
  });
  symlinkSync(docs, join(docs, "loop"));
  const { input, notes } = await prepare({ claim, docs });

  expect(input).toEqual({
    claim,
    documents: [
      { path: "my notes/接口 说明.MD", text: "Updated: 2026-03-02\r\n\r\n超时为10秒。", date: "2026-03-02" },
      { path: "old.txt", text: "Date: 01/02/2024" },
    ],
  });
  expect(notes).toEqual([expect.stringContaining("loop, scan.pdf"), expect.stringContaining('old.txt ("01/02/2024")')]);
});

test.each<[string, Files, string, RegExp]>([
  ["a missing folder", {}, "absent", /does not exist\. Check/],
  ["a file", { "a.md": "Text." }, "a.md", /is not a folder\. Give/],
  ["a folder without text", { "a.docx": "PK", "b.md": " " }, "", /holds no \.md or \.txt.*Export/],
  ["another encoding", { "a.txt": Buffer.from("Text.", "utf16le") }, "", /a\.txt" is not UTF-8.*save/],
  ["a large file", copies(1, "a".repeat(MAX_FILE_BYTES + 1)), "", /0\.md" is 200001 bytes.*Split/],
  ["too many files", copies(MAX_FILES + 1, "a"), "", /over 500 documents\. Give a subfolder/],
  [
    "too much text",
    copies(MAX_TOTAL_BYTES / MAX_FILE_BYTES + 1, "a".repeat(MAX_FILE_BYTES)),
    "",
    /bytes of text\. Give/,
  ],
])("%s is refused, with the cause and the remedy", async (_, files, within, message) => {
  await expect(prepare({ claim, docs: join(folderOf(files), within) })).rejects.toThrow(message);
});

test.each([
  [{ docs: "." }, /--claim is missing/],
  [{ claim: " " }, /--claim is missing or empty/],
  [{ claim: "It is 10." }, /names no subject/],
  [{ claim: "word ".repeat(300) }, /one statement at a time/],
  [{ claim, docs: "" }, /--docs is empty/],
  [{ model: "gpt" }, /does not name a model/],
])("bad options are refused: case %#", async (options, message) => {
  await expect(prepare(options)).rejects.toThrow(message);
});
