import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { Connection } from "./connection";
import { log } from "./report";

const longestSocketPath = 100;
const [startPatience, stopPatience] = [30_000, 10_000];
const linesOfCause = 5;

/** Returns the program to run. The setting's scope is the machine, so no workspace has a say. */
export function program(extension: vscode.Uri): string {
  const chosen = vscode.workspace.getConfiguration("kilogo").get<string>("path");
  if (!chosen) return join(extension.fsPath, "bin", process.platform === "win32" ? "kilogo.exe" : "kilogo");
  // A relative one would be looked for in the workspace.
  if (!isAbsolute(chosen)) throw new Error(vscode.l10n.t("The setting kilogo.path must be an absolute path."));
  return chosen;
}

/** Starts `kilogo serve` in a folder. It ends when stop aborts, or this process ends in any way. */
export async function launch(file: string, folder: string, stop: AbortSignal): Promise<Connection> {
  const password = randomBytes(32).toString("base64url");
  const scratch = await mkdtemp(join(tmpdir(), "kilogo-"));
  const socket = join(scratch, "socket");
  // Other users cannot connect to a socket, and a remote window does not offer to forward it.
  const place = process.platform !== "win32" && Buffer.byteLength(socket) < longestSocketPath ? ["--socket", socket] : ["--port", "0"];
  const child = spawn(file, ["serve", "--end-with-stdin", ...place], {
    cwd: folder,
    env: { ...process.env, ELECTRON_RUN_AS_NODE: undefined, KILO_SERVER_USERNAME: "kilo", KILO_SERVER_PASSWORD: password },
    windowsHide: true,
  });
  const closed = new AbortController();
  const end = () => {
    child.stdin.destroy();
    setTimeout(() => child.kill("SIGKILL"), stopPatience).unref();
  };
  if (stop.aborted) end();
  stop.addEventListener("abort", end, { signal: closed.signal });

  let said: string[] = [];
  createInterface(child.stderr).on("line", (line) => {
    log.warn(line);
    said = [...said, line].slice(-linesOfCause);
  });
  return new Promise((resolve, reject) => {
    const tooSlow = setTimeout(() => child.kill("SIGKILL"), startPatience);
    const ended = (cause: string) => {
      clearTimeout(tooSlow);
      closed.abort();
      rm(scratch, { recursive: true, force: true }).catch((error: unknown) => log.warn(String(error)));
      log.info(`The server of ${folder} ended: ${cause}`);
      reject(new Error(said.join("\n") || cause));
    };
    child.on("error", (error) => ended(error.message));
    child.on("exit", (code, signal) => {
      // Its last words may still be in the pipe, which a process that it left may also keep open.
      const finish = () => closed.signal.aborted || ended(signal ?? `exit code ${code ?? 0}`);
      child.once("close", finish);
      setTimeout(finish, 200);
    });
    createInterface(child.stdout).on("line", (line) => {
      const address = /^kilo server listening on (.+)/.exec(line)?.[1];
      if (!address) return;
      clearTimeout(tooSlow);
      log.info(`The server of ${folder} is process ${child.pid ?? 0}, at ${address}`);
      resolve(new Connection(address, password, closed.signal));
    });
  });
}
