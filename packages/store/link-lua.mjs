// Links the Lua files into one program and writes it as a module, so that the client bundles without reading files.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The folders of `lua/`, lowest first. A file may require those of its own folder and of the ones before it. */
const LAYERS = [
  "kernel",
  "durability",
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
const REQUIRE = /\brequire\("([^"]*)"\)/g;

/** @type {(module: string) => string} */
const variableOf = (module) => module.replace(/\W/g, "_");
/** @type {(module: string) => number} */
const layerOf = (module) => (module === "main" ? LAYERS.length : LAYERS.indexOf(module.split("/")[0]));

/**
 * Puts each module after those that it requires.
 * @param {Record<string, string>} sources
 * @returns {string[]}
 */
function order(sources) {
  const ordered = new Set();
  /** @type {(module: string, path: string[]) => void} */
  function visit(module, path) {
    if (ordered.has(module)) return;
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
    ordered.add(module);
  }
  for (const module of [
    ...Object.keys(sources)
      .sort()
      .filter((name) => name !== "main"),
    "main",
  ])
    visit(module, []);
  return [...ordered];
}

/**
 * Redis runs the whole program for each script, so `require` is resolved here: a module is a block, and what it returns
 * is a local variable. Lines keep their places within a file.
 * @param {Record<string, string>} files each one's text, by its path without `.lua`
 * @returns {string}
 */
export function link({ prelude, ...sources }) {
  const modules = order(sources);
  const blocks = modules.map((module) => {
    const text = sources[module].replace(REQUIRE, (_, required) => variableOf(required));
    if (module === "main") return `do ${text}end\n`;
    const exported = text.replace(/\nreturn (.+)\n$/, `\n${variableOf(module)} = $1\n`);
    return `${exported === text ? "" : `local ${variableOf(module)} `}do ${exported}end\n`;
  });
  // The shebang is line 1, and `sourceOf` line 2.
  let line = 3;
  const starts = [prelude, ...blocks].map((text, index) => {
    const start = line;
    line += text.split("\n").length - 1;
    return `${start} ${["prelude", ...modules][index]}`;
  });
  const sourceOf = `local function sourceOf(line)
    for start, file in string.gmatch("${starts.reverse().join(" ")}", "(%d+) (%S+)") do
      if line >= tonumber(start) then return file .. ".lua:" .. (line - start + 1) end
    end
  end`;
  return [`${sourceOf.replace(/\n */g, " ")}\n`, prelude, ...blocks].join("");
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
