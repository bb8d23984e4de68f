// Builds dist/kilogo-VERSION-PLATFORM.vsix for each target that is named (OS-ARCH or host), or for all.
import { createVSIX } from "@vscode/vsce";
import { build, type Plugin } from "esbuild";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import manifest from "../package.json";

const top = resolve("..");
const largestPackage = 25_000_000;

/** The editor's name for each of packaging/dist's targets. */
const platforms: Record<string, string> = {
  "linux-amd64": "linux-x64",
  "linux-arm64": "linux-arm64",
  "darwin-amd64": "darwin-x64",
  "darwin-arm64": "darwin-arm64",
  "windows-amd64": "win32-x64",
  "windows-arm64": "win32-arm64",
};

function goRun(...args: string[]) {
  execFileSync("go", ["run", ...args], { cwd: top, stdio: "inherit", env: { ...process.env, CGO_ENABLED: "0" } });
}

function find(pattern: RegExp, file: string) {
  const found = pattern.exec(readFileSync(file, "utf8"))?.[1];
  if (!found) throw new Error(`${file} has no ${pattern.source}`);
  return found;
}

/** Unpacks the web app, as the binary embeds it, and returns what src/page.ts must know of it. */
function addPages(media: string) {
  const built = join(top, "internal/webapp/dist");
  mkdirSync(media);
  for (const name of readdirSync(built)) writeFileSync(join(media, basename(name, ".gz")), gunzipSync(readFileSync(join(built, name))));
  const diagramScript = find(/script-src ('sha256-[^']+')/, join(media, "diagram.html"));
  // The page gets the first from the server, and the extension writes the second.
  for (const name of ["diagram.html", "index.html"]) rmSync(join(media, name));
  return { diagramScript, chunks: readdirSync(media).filter((name) => name.startsWith("chunk-")) };
}

/** For `import *`, each module would copy the editor's several hundred exports, which triples the time to load. */
const requireAPI: Plugin = {
  name: "require-api",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: "ts",
      contents: readFileSync(path, "utf8").replace('import * as vscode from "vscode"', 'import vscode = require("vscode")'),
    }));
  },
};

/** Fills a folder with all that is the same on each platform. */
async function stage(folder: string, version: string) {
  await build({
    entryPoints: ["src/extension.ts"],
    outfile: join(folder, manifest.main),
    bundle: true,
    minify: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
    plugins: [requireAPI],
    define: { PAGES: JSON.stringify(addPages(join(folder, "media"))) },
  });
  for (const name of ["README.md", "images", "package.nls.json"]) cpSync(name, join(folder, name), { recursive: true });
  cpSync(join(top, "LICENSE"), join(folder, "LICENSE.txt"));
  goRun("./internal/i18n/messages", "vscode", folder);
  const forBuilding = { scripts: undefined, dependencies: undefined, devDependencies: undefined, type: undefined };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, ...forBuilding, version }));
  writeFileSync(join(folder, ".vscodeignore"), "");
}

const host = Object.keys(platforms).find((target) => platforms[target] === `${process.platform}-${process.arch}`) ?? "host";
const named = process.argv.slice(2).map((target) => (target === "host" ? host : target));
const targets = named.length > 0 ? named : Object.keys(platforms);
const version = find(/Version = "(.+)"/, join(top, "internal/cli/root.go"));

goRun("./packaging/dist", "binary", ...targets);
const folder = mkdtempSync(join(tmpdir(), "kilogo-vsix-"));
try {
  await stage(folder, version);
  for (const target of targets) {
    const platform = platforms[target] ?? target;
    const packagePath = join(top, "dist", `kilogo-${version}-${platform}.vsix`);
    rmSync(join(folder, "bin"), { recursive: true, force: true });
    cpSync(join(top, "dist", target), join(folder, "bin"), { recursive: true });
    await createVSIX({ cwd: folder, packagePath, target: platform, dependencies: false, allowMissingRepository: true });
    const { size } = statSync(packagePath);
    if (size > largestPackage) throw new Error(`${packagePath} has ${size} bytes, of at most ${largestPackage}.`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
