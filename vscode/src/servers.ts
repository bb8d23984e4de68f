import * as vscode from "vscode";
import type { ServerEvent } from "../../web/src/api/types";
import { attempt } from "./report";
import { Server } from "./server";

/** A server for each folder of the workspace, so that each has its own sandbox, settings and Agent Manager. */
export class Servers implements vscode.Disposable {
  private readonly all = new Map<string, Server>();
  private readonly events = new vscode.EventEmitter<{ server: Server; event: ServerEvent }>();
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable;

  readonly onEvent = this.events.event;
  /** Fires when the folders, the current one or a server's health have changed. */
  readonly onChange = this.changes.event;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.changes.fire()),
      vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("kilogo.path") && attempt(this.restart())),
      vscode.workspace.onDidChangeWorkspaceFolders(({ removed }) => {
        for (const { uri } of removed) {
          void this.all.get(uri.toString())?.end();
          this.all.delete(uri.toString());
        }
        this.changes.fire();
      }),
    );
  }

  /** Returns the server of the folder that holds uri. An untrusted workspace has none. */
  of(uri: vscode.Uri | undefined): Server | undefined {
    const folder = uri && vscode.workspace.getWorkspaceFolder(uri);
    if (folder?.uri.scheme !== "file" || !vscode.workspace.isTrusted) return undefined;
    const server: Server =
      this.all.get(folder.uri.toString()) ??
      new Server(folder, this.context.extensionUri, {
        hear: (event) => this.events.fire({ server, event }),
        changed: () => this.changes.fire(),
      });
    this.all.set(folder.uri.toString(), server);
    return server;
  }

  /** The one that the sidebar shows. */
  get current(): Server | undefined {
    const chosen = this.context.workspaceState.get<string>("folder");
    const folders = vscode.workspace.workspaceFolders?.filter(({ uri }) => uri.scheme === "file");
    return this.of((folders?.find(({ uri }) => uri.toString() === chosen) ?? folders?.[0])?.uri);
  }

  /** Is current, for a command that cannot do without. */
  required(): Server {
    if (this.current) return this.current;
    throw new Error(
      vscode.workspace.isTrusted
        ? vscode.l10n.t("Open a folder to work with kilogo.")
        : vscode.l10n.t("kilogo starts only in a trusted workspace."),
    );
  }

  async choose(server: Server) {
    await this.context.workspaceState.update("folder", server.folder.uri.toString());
    this.changes.fire();
  }

  async restart() {
    await Promise.all([...this.all.values()].map((server) => server.reset()));
    // A server that cannot start says so itself.
    await this.current?.connect().catch(() => undefined);
  }

  async end() {
    await Promise.all([...this.all.values()].map((server) => server.end()));
  }

  dispose() {
    this.subscriptions.dispose();
  }
}
