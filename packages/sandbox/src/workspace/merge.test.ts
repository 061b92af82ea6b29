import fc from "fast-check";
import { expect, test } from "vitest";
import { merge } from "./merge.js";
import { type Entry, hasParent, type Tree } from "./tree.js";

const entryOf = (text: string): Entry =>
  text === "/"
    ? { type: "folder", mode: 0o755 }
    : { type: "file", mode: 0o644, mtimeMs: 0, blocks: [{ hash: text, ref: "", offset: 0, length: 1 }] };
const treeOf = (texts: Record<string, string>): Tree =>
  new Map(Object.entries(texts).map(([path, text]) => [path, entryOf(text)]));

test.for([
  [
    "each changes its own",
    { a: "0", b: "0", c: "0" },
    { a: "1", b: "0", c: "0" },
    { a: "0", b: "2" },
    { a: "1", b: "2" },
    [],
  ],
  ["both make the same", {}, { a: "1" }, { a: "1" }, { a: "1" }, []],
  ["both change one", { a: "0" }, { a: "1" }, { a: "2" }, { a: "1", "a.its": "2" }, ["a"]],
  ["it deletes what was changed", { a: "0" }, { a: "1" }, {}, { a: "1" }, ["a"]],
  ["it deletes a folder that was added to", { d: "/" }, { d: "/", "d/a": "1" }, {}, { d: "/", "d/a": "1" }, ["d"]],
  ["it adds to a folder that was deleted", { d: "/" }, {}, { d: "/", "d/a": "2" }, {}, ["d/a"]],
] as const)("%s", ([, base, current, theirs, merged, conflicts]) => {
  expect(merge(treeOf(base), treeOf(current), treeOf(theirs), ".its")).toEqual({ tree: treeOf(merged), conflicts });
});

test("any merge is a tree, and keeps each file that the workspace changed", () => {
  const paths = ["a", "a/a", "a/a/a", "a/b", "b", "b/a"];
  const anyTree = fc.array(fc.constantFrom("/", "/", "1", "2", ""), { minLength: 6, maxLength: 6 }).map((texts) => {
    const tree: Tree = new Map();
    for (const [at, path] of paths.entries())
      if (texts[at] && hasParent(tree, path)) tree.set(path, entryOf(texts[at]));
    return tree;
  });
  const holds = (base: Tree, current: Tree, theirs: Tree) => {
    const { tree } = merge(base, current, theirs, ".its");
    expect([...tree].filter(([path, entry]) => !entry || !hasParent(tree, path))).toEqual([]);
    for (const [path, entry] of current)
      if (entry.type === "file" && JSON.stringify(entry) !== JSON.stringify(base.get(path)))
        expect(tree.get(path)).toEqual(entry);
  };
  fc.assert(fc.property(anyTree, anyTree, anyTree, holds), { numRuns: 2_000 });
});
