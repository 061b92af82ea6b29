import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { flags, toOneName } from "../flags.js";
import { add } from "./add.js";

function toVersion(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Write the entry's version in digits, or 0 if it should be absent.");
}

export function addMemory(program: Command): void {
  add(program, "memory", "list the fleet's memories, or read and write one's entries", [
    new Option("--tenant <name>", "whose entries").argParser(toOneName),
    new Option("--thread <name>", "for a memory that is kept by thread").argParser(toOneName),
    new Option("--scope <key>", "for a memory with a scope function: the key that it gives").argParser(toOneName),
    new Option("--input <file>", "for set: the value, as JSON; - reads it from stdin"),
    new Option("--expected-version <number>", "for set: write only at this version; 0 means absent").argParser(
      toVersion,
    ),
    flags.json(),
    flags.fleet(),
  ])
    .addArgument(new Argument("[action]", "what to do").choices(["list", "get", "set", "delete", "history"]))
    .argument("[operands...]", "the memory's name; then, but for list, a key; then, for set, the value as JSON")
    .action(async (action, words, options) => (await import("../commands/memory.js")).memory(action, words, options));
  add(program, "reuse", "show the hits, savings and measured error of each role's cache of answers", [
    flags.json(),
    flags.fleet(),
  ]).action(async (options) => (await import("../commands/reuse.js")).reuse(options));
}
