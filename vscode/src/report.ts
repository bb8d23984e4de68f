import * as vscode from "vscode";

export const log = vscode.window.createOutputChannel("kilogo", { log: true });

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** A notification turns [text](command:...) into a link that runs a command, and its text may be a model's or a file's name. */
export const inert = (text: string) => text.replaceAll("](", "]\u200b(");

/** Shows a problem, with a way to the log. */
export function complain(text: string) {
  log.error(text);
  const showLog = vscode.l10n.t("Show log");
  void vscode.window.showErrorMessage(inert(text), showLog).then((choice) => choice && log.show());
}

/** Returns a complain for something that is tried again and again, which does not repeat itself. */
export function complainOnce() {
  let last = "";
  return (text: string) => {
    if (text !== last) complain((last = text));
  };
}

/** Starts work that the user did not ask for, and whose failure need not interrupt them. */
export function inBackground(work: Promise<unknown>) {
  work.catch((error: unknown) => log.warn(messageOf(error)));
}

/** Starts work that the user waits for. */
export function attempt(work: Promise<unknown>) {
  work.catch((error: unknown) => complain(messageOf(error)));
}

/** Registers commands by their names after "kilogo.". */
export function commands(actions: Record<string, (...args: never[]) => unknown>): vscode.Disposable {
  const register = ([name, action]: [string, (...args: never[]) => unknown]) =>
    vscode.commands.registerCommand("kilogo." + name, async (...args: never[]) => {
      try {
        await action(...args);
      } catch (error) {
        complain(messageOf(error));
      }
    });
  return vscode.Disposable.from(...Object.entries(actions).map(register));
}

/** Returns a signal that aborts with the token. */
export function signalOf(token: vscode.CancellationToken): AbortSignal {
  const controller = new AbortController();
  if (token.isCancellationRequested) controller.abort();
  token.onCancellationRequested(() => controller.abort());
  return controller.signal;
}
