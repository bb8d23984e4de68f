import { hostname } from "node:os";
import * as vscode from "vscode";
import { unwrap } from "./connection";
import { program } from "./launch";
import { commands, inBackground } from "./report";
import type { Server } from "./server";
import type { Servers } from "./servers";

/** Offers `kilogo migrate` on a machine that has Kilo's data, until the user answers. */
export function migration({ extensionUri, globalState }: vscode.ExtensionContext, servers: Servers): vscode.Disposable {
  // The editor keeps this state where the window is, for all of its remote machines.
  const answered = "migration:" + hostname();
  let offered = globalState.get(answered) === true;

  // As a task, whose terminal stays open with the report of what was carried.
  const migrate = async () => {
    const execution = new vscode.ProcessExecution(program(extensionUri), ["migrate"]);
    await vscode.tasks.executeTask(new vscode.Task({ type: "process" }, servers.required().folder, "migrate", "kilogo", execution, []));
  };
  const offer = async (server: Server) => {
    offered = true;
    if (!(await unwrap((await server.api()).GET("/kilogo/migration"))).available) return;
    const [yes, no] = [vscode.l10n.t("Import from Kilo"), vscode.l10n.t("Don't ask again")];
    const question = vscode.l10n.t("Import your Kilo sessions into kilogo? Kilo's own data stays as it is.");
    const choice = await vscode.window.showInformationMessage(question, yes, no);
    if (choice) await globalState.update(answered, true);
    if (choice === yes) await vscode.commands.executeCommand("kilogo.migrate");
  };
  return vscode.Disposable.from(
    commands({ migrate }),
    servers.onEvent(({ server, event }) => event.type === "server.connected" && !offered && inBackground(offer(server))),
  );
}
