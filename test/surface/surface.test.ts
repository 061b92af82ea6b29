import { readFileSync, writeFileSync } from "node:fs";
import { describeApi } from "@purser/api/openapi";
import { ROUTES } from "@purser/api/routes/index";
import { createProgram } from "@purser/cli/program";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { PAGES } from "../docs/pages.js";
import { describeTypes } from "./types.js";

function describeCommand(command, parent = ""): string[] {
  const name = parent + command.name();
  const takes = (option) => (option.required ? " <value>" : "") + (option.mandatory ? " (needed)" : "");
  return [
    name,
    ...command.registeredArguments.map(({ required }, index) => `${name} argument ${index}${required ? "" : "?"}`),
    ...command.options.flatMap((option) => [
      `${name} ${option.long}${takes(option)}`,
      ...(option.envVar ? [`${name} ${option.long} from ${option.envVar}`] : []),
      ...(option.argChoices ?? []).map((choice) => `${name} ${option.long} ${choice}`),
    ]),
    ...command.commands.flatMap((inner) => describeCommand(inner, `${name} `)),
  ];
}

/** Wording is left out, and so is an item's place in its list. */
function describeJson(value, path: string): string[] {
  if (Array.isArray(value))
    return value.flatMap((item) => describeJson(item, item?.in ? `${path} ${item.name}` : path));
  if (typeof value !== "object" || value === null) return [`${path}: ${value}`];
  const isWording = (name, item) => typeof item === "string" && ["description", "summary", "version"].includes(name);
  const entries = Object.entries(value).filter(([name, item]) => !isWording(name, item));
  return entries.length === 0 ? [path] : entries.flatMap(([name, item]) => describeJson(item, `${path} ${name}`));
}

const SURFACES = {
  types: describeTypes,
  commands: () => describeCommand(createProgram(manifest)),
  openapi: () => describeJson(JSON.parse(JSON.stringify(describeApi(ROUTES))), "").map((line) => line.trim()),
};

test.each(Object.keys(SURFACES))("nothing has left %s.txt, and all that is new is in it", (name) => {
  const file = new URL(`${name}.txt`, import.meta.url);
  const [kept, present] = [new Set(readFileSync(file, "utf8").match(/.+/g)), new Set(SURFACES[name]())];
  const missingFrom = (these, lines) => [...lines].filter((line) => !these.has(line));
  expect(missingFrom(present, kept), "Programs may rely on these. Put them back.").toEqual([]);
  if (process.env.PURSER_TEST_ADD_SURFACE) return writeFileSync(file, `${[...present].sort().join("\n")}\n`);
  expect(
    missingFrom(kept, present),
    "These would be kept for ever. To add them, set PURSER_TEST_ADD_SURFACE=1.",
  ).toEqual([]);
});

test("the manual names every export", () => {
  const manual = PAGES.map(({ path }) => readFileSync(path, "utf8")).join("\n");
  const names = readFileSync(new URL("types.txt", import.meta.url), "utf8").match(/(?<= exports ).+/g);
  expect(names.filter((name) => !new RegExp(`\`${name}\\b|\\b${name}(\\(| \\{)`).test(manual))).toEqual([]);
});
