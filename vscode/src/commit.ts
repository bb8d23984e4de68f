import * as vscode from "vscode";
import { unwrap } from "./connection";
import { commands, signalOf } from "./report";
import type { Servers } from "./servers";

/** The part of the built-in Git extension's API that is used here. */
interface Git {
  getAPI: (version: 1) => { repositories: Repository[]; getRepository: (uri: vscode.Uri) => Repository | null };
}

interface Repository {
  rootUri: vscode.Uri;
  inputBox: { value: string };
}

async function repositoryOf(root: vscode.Uri | undefined): Promise<Repository | undefined> {
  const git = (await vscode.extensions.getExtension<Git>("vscode.git")?.activate())?.getAPI(1);
  const all = git?.repositories ?? [];
  if (all.length === 0) throw new Error(vscode.l10n.t("No Git repository is open."));
  if (root) return git?.getRepository(root) ?? undefined;
  if (all.length === 1) return all[0];
  return (await vscode.window.showQuickPick(all.map((repository) => ({ label: repository.rootUri.fsPath, repository }))))?.repository;
}

/** The button in the source control view that fills in the commit message. */
export function commitMessages(servers: Servers): vscode.Disposable {
  const written = new Map<string, string>();
  const write = async ({ rootUri, inputBox }: Repository, token: vscode.CancellationToken) => {
    const api = await (servers.of(rootUri) ?? servers.required()).api();
    const path = rootUri.fsPath;
    const last = written.get(path) ?? "";
    const body = { path, previousMessage: inputBox.value.endsWith(last) ? last : undefined };
    try {
      const { message } = await unwrap(api.POST("/commit-message", { body, signal: signalOf(token) }));
      // What the user typed stays.
      const typed = inputBox.value.endsWith(last) ? inputBox.value.slice(0, inputBox.value.length - last.length) : inputBox.value;
      inputBox.value = [typed.trim(), message].filter(Boolean).join("\n\n");
      written.set(path, message);
    } catch (error) {
      if (!token.isCancellationRequested) throw error;
    }
  };
  return commands({
    commitMessage: async (source?: vscode.SourceControl) => {
      const repository = await repositoryOf(source?.rootUri);
      const options = { location: vscode.ProgressLocation.Notification, title: vscode.l10n.t("Write a commit message"), cancellable: true };
      if (repository) await vscode.window.withProgress(options, (_, token) => write(repository, token));
    },
  });
}
