// Bundles the app into the folder that the Go binary embeds. With --check, only compares.
import { build, type BuildOptions, type Metafile } from "esbuild";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

const dist = "../internal/webapp/dist";
const firstPaintBudget = 200_000;

const shared = {
  bundle: true,
  minify: true,
  write: false,
  metafile: true,
  outdir: "out",
  legalComments: "none",
  target: ["chrome123", "firefox128", "safari17.5"],
} satisfies BuildOptions;

const [app, diagram] = await Promise.all([
  build({ ...shared, entryPoints: { app: "src/main.tsx", style: "src/styles/index.css" }, format: "esm", splitting: true }),
  build({ ...shared, entryPoints: { diagram: "src/markdown/diagram-frame.ts" }, format: "iife" }),
]);

const files = new Map<string, Uint8Array>();
for (const file of app.outputFiles) files.set(basename(file.path), file.contents);
for (const name of readdirSync("static")) files.set(name, readFileSync(join("static", name)));
files.set("diagram.html", Buffer.from(pageAround(diagram.outputFiles[0]?.text ?? "")));
files.set("licenses.txt", Buffer.from(licenses([app.metafile, diagram.metafile])));

/** Returns a page that runs this script and no other. It is inline, since the server answers no frame that lacks an origin. */
function pageAround(script: string): string {
  const hash = createHash("sha256").update(script).digest("base64");
  const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash}'">`;
  return `<!doctype html><html lang="en"><meta charset="utf-8">${policy}<title>Diagram renderer</title><body><script>${script}</script>`;
}

/** Returns the license of each package that is in the bundles. */
function licenses(builds: Metafile[]): string {
  const inputs = builds.flatMap((each) => Object.keys(each.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders]
    .sort()
    .map((folder) => {
      const { name, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { name: string; license?: string };
      const file = readdirSync(folder)
        .sort()
        .find((each) => /^licen[cs]e/i.test(each));
      return `==== ${name} ====\n\n${file ? readFileSync(join(folder, file), "utf8") : (license ?? "")}\n`;
    })
    .join("\n");
}

const stored = (name: string) => join(dist, name + ".gz");

// Compressed bytes differ between builds of zlib, so it is the content that is compared.
const stale = [...files].filter(([name, data]) => !existsSync(stored(name)) || !gunzipSync(readFileSync(stored(name))).equals(data));
mkdirSync(dist, { recursive: true });
const extra = readdirSync(dist).filter((name) => !files.has(basename(name, ".gz")));

if (!process.argv.includes("--check")) {
  for (const [name, data] of stale) writeFileSync(stored(name), gzipSync(data, { level: 9 }));
  for (const name of extra) rmSync(join(dist, name));
} else if (stale.length + extra.length > 0) {
  console.error(`Not current: ${[...stale.map(([name]) => name), ...extra].join(", ")}. Run "npm run build" and commit the result.`);
  process.exit(1);
}

const firstPaint = new Set(["out/app.js"]);
for (const path of firstPaint) {
  for (const each of app.metafile.outputs[path]?.imports ?? []) if (each.kind === "import-statement") firstPaint.add(each.path);
}
const size = [...firstPaint].reduce((sum, path) => sum + readFileSync(stored(basename(path))).length, 0);
console.log(`Script for first paint: ${size} bytes compressed, of at most ${firstPaintBudget}.`);
if (size > firstPaintBudget) process.exit(1);
