import { hostname } from "node:os";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { fields, textAt } from "../../web/src/ui/json";
import { unwrap } from "./connection";
import { attempt, inBackground, inert } from "./report";
import type { Server } from "./server";
import type { Servers } from "./servers";

/** The settings of kilogo's own file that travel. None is a secret, an address, a command or a permission. */
const preferences = ["model", "small_model", "default_agent", "language", "autocomplete.model"];

type Values = Record<string, string>;

const sharedKey = "preferences.v1";

const pick = (value: (name: string) => string): Values => Object.fromEntries(preferences.map((name) => [name, value(name)]));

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
    const local = pick((name) => textAt(settings, ...name.split(".")));
    const stored = fields(globalState.get(sharedKey));
    const seen = globalState.get<{ local: Values; shared: Values }>(seenKey);
    // What was changed here since the last look goes out. At the first look, that is only what no other machine has set.
    const changedHere = (name: string) => (seen ? local[name] !== seen.local[name] : !textAt(stored, name));
    const shared = pick((name) => (changedHere(name) ? textAt(local, name) : textAt(stored, name)));
    if (!isDeepStrictEqual(shared, stored)) await globalState.update(sharedKey, shared);
    await globalState.update(seenKey, { local, shared });

    const incoming = Object.entries(shared).filter(([name, value]) => value !== local[name] && value !== seen?.shared[name]);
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

  let queue = Promise.resolve();
  return servers.onEvent(({ server, event: { type } }) => {
    const next = () => reconcile(server);
    if (type === "server.connected" || type === "global.config.updated") inBackground((queue = queue.then(next, next)));
  });
}
