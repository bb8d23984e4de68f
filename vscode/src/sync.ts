import { hostname } from "node:os";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { textAt } from "../../web/src/ui/json";
import { unwrap } from "./connection";
import { merge, preferencesFrom, type Look } from "./preferences";
import { queue } from "./queue";
import { attempt, inBackground, inert } from "./report";
import type { Server } from "./server";
import type { Servers } from "./servers";

const sharedKey = "preferences.v1";

/**
 * Carries preferences between machines in state that Settings Sync keeps. What comes from another
 * machine is only offered, since a model decides where this one's code is sent.
 */
export function settingsSync({ globalState }: vscode.ExtensionContext, servers: Servers): vscode.Disposable {
  globalState.setKeysForSync([sharedKey]);
  const seenKey = `${sharedKey}:${hostname()}`;

  const reconcile = async (server: Server) => {
    const api = await server.api();
    const settings = await unwrap(api.GET("/global/config"));
    const local = preferencesFrom((name) => textAt(settings, ...name.split(".")));
    const stored = preferencesFrom((name) => textAt(globalState.get(sharedKey), name));
    const { shared, incoming } = merge({ local, shared: stored }, globalState.get<Look>(seenKey));
    if (!isDeepStrictEqual(shared, stored)) await globalState.update(sharedKey, shared);
    await globalState.update(seenKey, { local, shared });
    if (incoming.length > 0) attempt(offer(server, incoming));
  };
  const offer = async (server: Server, incoming: [string, string][]) => {
    const list = incoming.map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join(", ");
    const question = vscode.l10n.t("Use these kilogo settings from your other machine? {list}", { list });
    if (!(await vscode.window.showInformationMessage(inert(question), vscode.l10n.t("Apply")))) return;
    const api = await server.api();
    for (const [name, value] of incoming) {
      await unwrap(api.PUT("/kilogo/settings", { body: { keys: name.split("."), value: value || undefined } }));
    }
  };

  const inTurn = queue();
  return servers.onEvent(({ server, event: { type } }) => {
    if (type === "server.connected" || type === "global.config.updated") inBackground(inTurn(() => reconcile(server)));
  });
}
