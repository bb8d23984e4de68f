import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { queue } from "./queue";
import { inBackground } from "./report";
import { fileOf, tabs } from "./tabs";

const pauseAfterLoss = 100;

function unsavedFiles(): string[] {
  const documents = [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments];
  // A tab that was restored and not shown yet has no document, and neither has a custom editor.
  const uris = [...documents.map(({ uri, isDirty }) => isDirty && uri), ...tabs().map((tab) => tab.isDirty && fileOf(tab))];
  return [...new Set(uris.flatMap((uri) => (uri && uri.scheme === "file" ? [uri.fsPath] : [])))].sort();
}

/** Keeps a server told which files have unsaved changes. It refuses to write those while the request stays open. */
export class UnsavedGuard {
  private told = "[]";
  private request: AbortController | undefined;
  private readonly inTurn = queue();

  constructor(private readonly connection: Connection) {
    const update = () => inBackground(this.update());
    const subscriptions = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme === "file" && update()),
      vscode.workspace.onDidCloseTextDocument(update),
      vscode.window.tabGroups.onDidChangeTabs(update),
    );
    connection.closed.addEventListener("abort", () => void subscriptions.dispose());
  }

  /** Resolves once the server knows the present set. If it cannot be told, no request that waits for this goes out. */
  update(): Promise<void> {
    return this.inTurn(() => this.tell());
  }

  private async tell() {
    const files = unsavedFiles();
    const wanted = JSON.stringify(files);
    if (wanted === this.told) return;
    const request = new AbortController();
    if (files.length > 0) {
      const body = Buffer.from(JSON.stringify({ files }));
      const reply = await this.connection.send({ method: "POST", path: "/kilogo/unsaved", headers: {}, body }, request.signal);
      if (reply.statusCode !== 200) throw new Error(await text(reply));
      reply.resume().on("close", () => {
        if (this.request !== request || this.connection.closed.aborted) return;
        this.told = "";
        inBackground(sleep(pauseAfterLoss).then(() => this.update()));
      });
    }
    // Only now, so that no file is unguarded in between.
    this.request?.abort();
    [this.request, this.told] = [request, wanted];
  }
}
