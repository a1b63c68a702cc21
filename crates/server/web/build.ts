// Builds the three files that the binary embeds. With --check, fails unless they are already so.
import { build } from "esbuild";
import { readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";

const here = import.meta.dirname;
const assets = process.env.LANEWORK_WEB_ASSETS ?? join(here, "../assets");
const read = (path: string) => readFile(join(here, path), "utf8");

const bundle = await build({
  absWorkingDir: here,
  entryPoints: ["src/main.tsx", "src/styles/index.css"].map((path) => ({ in: path, out: "app" })),
  outdir: assets,
  write: false,
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome123", "firefox121", "safari17.5"],
  banner: { js: `/*! Includes Preact.\n\n${await read("node_modules/preact/LICENSE")}*/` },
});

const files = new Map(bundle.outputFiles.map((file) => [basename(file.path), file.text]));
files.set("index.html", await read("src/index.html"));

for (const [name, text] of files) {
  const path = join(assets, name);
  if (!process.argv.includes("--check")) {
    await writeFile(path, text);
  } else if (text !== (await readFile(path, "utf8"))) {
    console.error(`${path} is not what the source builds. Run \`npm run build\`, and commit it.`);
    process.exitCode = 1;
  }
}
