import { digest } from "@purser/core";
import { expect, test } from "vitest";
import { MessageHashes } from "./hashes.js";

test("a message has its own hash, whatever was in its place before", () => {
  const hashes = new MessageHashes();
  const messages = ["one", "one", "two", "one"].map((text) => ({ role: "user", content: [{ type: "text", text }] }));
  expect(messages.map((message) => hashes.of(message, 0))).toEqual(messages.map(digest));
});
