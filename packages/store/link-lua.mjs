// Links the Lua files into one program and writes it as a module, so that the client bundles without reading files.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The folders of `lua/`, lowest first. A file may require those of its own folder and of the ones before it. */
const LAYERS = [
  "kernel",
  "durability",
  "shards",
  "memory",
  "run",
  "agent",
  "budget",
  "tasks",
  "calls",
  "peers",
  "fleet",
  "steps",
  "transitions",
];
/** An entry of a registry: see loader.lua. */
const ENTRY = /^(?:function )?((?:Transitions|Kinds|Deferred\.work|Outcomes\.leavers|Slices\.kinds)\.\w+)(?:\(| =)/gm;
const REQUIRE = /\brequire\("([^"]*)"\)/g;

/** @type {(module: string) => number} */
const layerOf = (module) => (module === "main" ? LAYERS.length : LAYERS.indexOf(module.split("/")[0]));

/**
 * Throws unless every `require` names a file, points down or sideways, and closes no circle.
 * @param {Record<string, string>} sources
 */
function checkLayers(sources) {
  const checked = new Set();
  /** @type {(module: string, path: string[]) => void} */
  function visit(module, path) {
    if (checked.has(module)) return;
    if (path.includes(module)) {
      const cycle = [...path.slice(path.indexOf(module)), module].join(" → ");
      throw new Error(`These Lua files require each other: ${cycle}. Move what they share into a file of its own.`);
    }
    if (layerOf(module) < 0) throw new Error(`${module}.lua is in no layer. Move it to one of: ${LAYERS.join(", ")}.`);
    for (const [, required] of sources[module].matchAll(REQUIRE)) {
      if (!(required in sources)) throw new Error(`${module}.lua requires "${required}", and there is no such file.`);
      if (layerOf(required) > layerOf(module)) {
        throw new Error(
          `${module}.lua requires "${required}", which is in a higher layer. Defer the work, or move one of them.`,
        );
      }
      visit(required, [...path, module]);
    }
    checked.add(module);
  }
  for (const module of Object.keys(sources)) visit(module, []);
}

/** @type {(text: string) => string} */
const withModules = (text) => text.replace(REQUIRE, 'modules["$1"]');

/**
 * A file that starts `local Name = {}` and ends `return Name` fills the table that others already hold. No line moves.
 * @type {(text: string) => string}
 */
function bodyOf(text) {
  const [ending, name] = /\nreturn (\w+)\n$/.exec(text) ?? [];
  const body = name ? text.slice(0, 1 - ending.length).replace(`local ${name} = {}`, `local ${name} = module`) : text;
  return withModules(body);
}

/**
 * @param {Record<string, string>} files each one's text, by its path without `.lua`
 * @returns {string}
 */
export function link({ prelude, loader, ...sources }) {
  checkLayers(sources);
  const { main, ...modules } = sources;
  const paths = Object.keys(modules).sort();
  const entries = paths.flatMap((path) => [...modules[path].matchAll(ENTRY)].map(([, name]) => ` ${name}=${path}`));
  const definerOf = `function definerOf(name) local index = "${entries.join("")} " local _, at = string.find(index, " " .. name .. "=", 1, true) return at and string.match(index, "%S+", at + 1) end`;
  const parts = [
    ["prelude", prelude],
    ["loader", loader],
    ...paths.map((path, at) => [
      path,
      `${at === 0 ? `${definerOf} function define(path, module) if` : "elseif"} path == "${path}" then ${bodyOf(modules[path])}`,
    ]),
    ["main", `end end ${withModules(main)}`],
  ];
  // The shebang is line 1, and `sourceOf` line 2.
  let line = 3;
  const starts = parts.map(([path, text]) => {
    const start = line;
    line += text.split("\n").length - 1;
    return `${start} ${path}`;
  });
  const sourceOf = `local function sourceOf(line) for start, file in string.gmatch("${starts.reverse().join(" ")}", "(%d+) (%S+)") do if line >= tonumber(start) then return file .. ".lua:" .. (line - start + 1) end end end\n`;
  return sourceOf + parts.map(([, text]) => text).join("");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const at = (/** @type {string} */ path) => new URL(path, import.meta.url);
  const paths = readdirSync(at("lua"), { recursive: true }).filter((path) => path.endsWith(".lua"));
  const program = link(
    Object.fromEntries(paths.map((path) => [path.slice(0, -".lua".length), readFileSync(at(`lua/${path}`), "utf8")])),
  );
  mkdirSync(at("generated"), { recursive: true });
  writeFileSync(at("generated/lua.js"), `export const program = ${JSON.stringify(program)};\n`);
  writeFileSync(at("generated/lua.d.ts"), "export declare const program: string;\n");
}
