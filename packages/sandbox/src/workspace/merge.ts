import { contentOf, type Entry, hasParent, isPlainPath, parentOf, type Tree } from "./tree.js";

/** A file's time is left out: writing the same again is no change. */
function essenceOf(entry: Entry | undefined): string | undefined {
  if (entry?.type === "file") return `file ${entry.mode} ${contentOf(entry.blocks)}`;
  return entry && (entry.type === "link" ? `link ${entry.target}` : `folder ${entry.mode}`);
}

/**
 * Brings what a background command made of `base` into `current`. Where both changed a path, `current` stands, and the
 * command's file is put beside it under `suffix`, if there is a place for it.
 */
export function merge(base: Tree, current: Tree, theirs: Tree, suffix: string): { tree: Tree; conflicts: string[] } {
  const tree = new Map(current);
  const conflicts = new Set<string>();
  const paths = [...new Set([...base.keys(), ...theirs.keys()])].sort();
  for (const path of paths) {
    const [was, ours, its] = [base, current, theirs].map((one) => essenceOf(one.get(path)));
    if (its === was || its === ours) continue;
    const entry = theirs.get(path);
    if (ours !== was || (entry && !hasParent(tree, path) && !tree.has(path))) conflicts.add(path);
    else if (entry) tree.set(path, entry);
    else tree.delete(path);
  }
  // A folder that the command removed or replaced stays, if it still has something in it.
  for (const path of [...tree.keys()]) {
    for (let child = path; !hasParent(tree, child); child = parentOf(child)) {
      tree.set(parentOf(child), current.get(parentOf(child)) as Entry);
      conflicts.add(parentOf(child));
    }
  }
  for (const path of conflicts) {
    const [entry, beside] = [theirs.get(path), path + suffix];
    const hasPlace = isPlainPath(beside) && hasParent(tree, beside) && !tree.has(beside);
    if (entry?.type === "file" && hasPlace) tree.set(beside, entry);
  }
  return { tree, conflicts: [...conflicts].sort() };
}
