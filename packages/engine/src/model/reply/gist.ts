import type { Reply } from "@purser/agents";
import { digest } from "@purser/core";

/** A hash of what a model said and chose, without the ids and signatures that make every reply differ. */
export function replyGistOf({ content }: Pick<Reply, "content">): string {
  const said = content.flatMap((part): unknown[] =>
    part.type === "tool_call" ? [[part.name, part.args]] : part.type === "text" ? [part.text] : [],
  );
  return digest(said).slice(0, 16);
}
