import * as vscode from "vscode";
import { codeActions } from "./actions";
import { autocomplete } from "./autocomplete";
import { commitMessages } from "./commit";
import { Surroundings } from "./surroundings";
import { migration } from "./migration";
import { commands, inBackground, log } from "./report";
import { Reviews } from "./review/reviews";
import { Servers } from "./servers";
import { statusBar } from "./status";
import { settingsSync } from "./sync";
import { Views } from "./views";

let running: Servers | undefined;

export const deactivate = () => running?.end();

export function activate(extension: vscode.ExtensionContext) {
  const servers = (running = new Servers(extension));
  const context = new Surroundings();
  const views = new Views(extension.extensionUri, servers, context);
  // It is not left until a page needs it, because it also guards unsaved files from kilogo in a terminal.
  const start = () => servers.current && inBackground(servers.current.connect());
  extension.subscriptions.push(
    servers,
    context,
    views,
    new Reviews(servers, views),
    statusBar(servers, views),
    codeActions(servers, views),
    autocomplete(servers),
    commitMessages(servers),
    migration(extension, servers),
    settingsSync(extension, servers),
    commands({ restart: () => servers.restart(), showLog: () => log.show() }),
    vscode.window.registerTreeDataProvider<vscode.TreeItem>("kilogo.welcome", { getChildren: () => [], getTreeItem: (item) => item }),
    vscode.workspace.onDidGrantWorkspaceTrust(start),
    vscode.workspace.onDidChangeWorkspaceFolders(start),
  );
  setImmediate(start);
}
