// Makes the files that the API serves, and a notice of the libraries that are in them.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const BUNDLED = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib"];

await build({
  entryPoints: ["src/main.tsx", { in: "src/styles/main.css", out: "main" }, "src/index.html", "src/icon.svg"],
  outdir: "dist",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox125", "safari17.5"],
});

const licenceOf = (name) => readFileSync(new URL(`../../node_modules/${name}/LICENSE`, import.meta.url), "utf8");
writeFileSync("dist/LICENSES.txt", BUNDLED.map((name) => `${name}\n\n${licenceOf(name)}`).join("\n\n"));
