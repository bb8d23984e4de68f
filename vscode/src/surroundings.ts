// What the editor knows of the user's place. The server decides which of it a model may see.
import { basename } from "node:path";
import * as vscode from "vscode";
import type { EditorContext } from "../../web/src/api/types";
import type { Focus } from "../../web/src/host/protocol";
import { fileOf, tabs } from "./tabs";
import { terminalText } from "./terminal";

const mostProblems = 500;
const longestSelection = 256 << 10;
const severities = ["error", "warning", "info", "hint"] as const;

const paths = (uris: (vscode.Uri | undefined)[]) => [...new Set(uris.flatMap((uri) => (uri?.scheme === "file" ? [uri.fsPath] : [])))];

const isShared = () => vscode.workspace.getConfiguration("kilogo").get("shareContext") === true;

/** Returns a range's first and last line, counted from 1. A line of which it holds nothing is not its last. */
function linesOf({ start, end }: vscode.Range) {
  return { startLine: start.line + 1, endLine: end.character === 0 && end.line > start.line ? end.line : end.line + 1 };
}

export function labelOf(name: string, range: vscode.Range) {
  const { startLine, endLine } = linesOf(range);
  return range.isEmpty ? name : `${name}:${startLine}${endLine > startLine ? `-${endLine}` : ""}`;
}

export const selectionOf = (document: vscode.TextDocument, range: vscode.Range) => ({
  path: document.fileName,
  ...linesOf(range),
  text: document.getText(range).slice(0, longestSelection),
});

export function problems(within: vscode.Uri) {
  return vscode.languages
    .getDiagnostics()
    .filter(([uri]) => uri.scheme === "file" && uri.fsPath.startsWith(within.fsPath))
    .flatMap(([uri, found]) => found.map((each) => ({ uri, each })))
    .sort((a, b) => a.each.severity - b.each.severity)
    .slice(0, mostProblems)
    .map(({ uri, each: { range, severity, message, source } }) => ({
      path: uri.fsPath,
      line: range.start.line + 1,
      severity: severities[severity],
      message,
      source,
    }));
}

export class Surroundings implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable;
  private last = vscode.window.activeTextEditor;

  readonly onChange = this.changes.event;

  constructor() {
    const changed = () => this.changes.fire();
    this.subscriptions = vscode.Disposable.from(
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (editor?.document.uri.scheme === "file") this.last = editor;
        changed();
      }),
      vscode.window.onDidChangeVisibleTextEditors(changed),
      vscode.window.onDidChangeTextEditorSelection(changed),
      vscode.workspace.onDidChangeConfiguration(changed),
    );
  }

  /** The file's editor that had the focus last, if it is still in view: the chat may be a tab too. */
  private editorIn(folder: vscode.WorkspaceFolder) {
    const editor = vscode.window.visibleTextEditors.find((each) => each === this.last);
    return editor && vscode.workspace.getWorkspaceFolder(editor.document.uri)?.uri.path === folder.uri.path ? editor : undefined;
  }

  focus(folder: vscode.WorkspaceFolder): Focus {
    const editor = this.editorIn(folder);
    return { label: editor ? labelOf(basename(editor.document.fileName), editor.selection) : "", shared: isShared() };
  }

  async gather(folder: vscode.WorkspaceFolder, withTerminal: boolean): Promise<EditorContext> {
    // These two reach the model only if the message mentions them.
    const mentionable = { problems: problems(folder.uri), terminal: withTerminal ? await terminalText() : undefined };
    if (!isShared()) return mentionable;
    const editor = this.editorIn(folder);
    return {
      ...mentionable,
      activeFile: editor?.document.fileName,
      visibleFiles: paths(vscode.window.visibleTextEditors.map(({ document }) => document.uri)),
      openTabs: paths(tabs().map(fileOf)),
      selections: editor?.selections.filter((range) => !range.isEmpty).map((range) => selectionOf(editor.document, range)),
    };
  }

  dispose() {
    this.subscriptions.dispose();
  }
}
