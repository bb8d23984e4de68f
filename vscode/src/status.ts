import * as vscode from "vscode";
import type { Showing } from "../../web/src/host/protocol";
import { sandboxState } from "../../web/src/host/sandbox-state";
import { unwrap } from "./connection";
import { inBackground } from "./report";
import type { Server } from "./server";
import type { Servers } from "./servers";
import type { Views } from "./views";

/** Shows the sandbox's state and the cost of the session that the user is in. */
export function statusBar(servers: Servers, views: Views): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("kilogo", vscode.StatusBarAlignment.Right, 100);
  item.name = "kilogo";
  /** What a new session would get, for as long as no page says. */
  const defaults = new WeakMap<Server, Showing["sandbox"]>();

  const draw = () => {
    const server = views.active?.server ?? servers.current;
    if (!server) {
      item.hide();
      return;
    }
    const { sandbox = defaults.get(server), cost } = views.active?.showing ?? {};
    const labels = { on: vscode.l10n.t("Sandboxed"), off: vscode.l10n.t("No sandbox"), unavailable: vscode.l10n.t("Sandbox unavailable") };
    const alarming = Boolean(server.failure) || (sandbox !== undefined && sandbox !== "on");
    const label = sandbox && !server.failure ? labels[sandbox] : "kilogo";
    item.text = `$(${alarming ? "warning" : "shield"}) ${[label, cost].filter(Boolean).join(" · ")}`;
    item.tooltip = server.failure || "kilogo";
    item.command = server.failure ? "kilogo.restart" : "kilogo.chat.focus";
    item.backgroundColor = alarming ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  };
  const ask = async (server: Server) => {
    defaults.set(server, sandboxState(await unwrap((await server.api()).GET("/sandbox/support"))));
    draw();
  };
  return vscode.Disposable.from(
    item,
    views.onChange(draw),
    servers.onChange(draw),
    servers.onEvent(({ server, event: { type } }) => {
      if (type === "server.connected" || type === "global.config.updated") inBackground(ask(server));
    }),
  );
}
