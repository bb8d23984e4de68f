import * as vscode from "vscode";

export const tabs = () => vscode.window.tabGroups.all.flatMap((group) => group.tabs);

/** Returns what a tab edits, whatever kind of editor it is. */
export function fileOf({ input }: vscode.Tab): vscode.Uri | undefined {
  const { uri, modified } = (input ?? {}) as { uri?: vscode.Uri; modified?: vscode.Uri };
  return modified ?? uri;
}
