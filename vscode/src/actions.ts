import * as vscode from "vscode";
import type { EditorContext } from "../../web/src/api/types";
import type { ToPage } from "../../web/src/host/protocol";
import { commands } from "./report";
import type { Servers } from "./servers";
import { labelOf, problems, selectionOf } from "./surroundings";
import type { Views } from "./views";

const linesAroundProblem = 5;

interface Target {
  document: vscode.TextDocument;
  range: vscode.Range;
}

function whole(document: vscode.TextDocument): Target {
  return { document, range: document.validateRange(new vscode.Range(0, 0, document.lineCount, 0)) };
}

/** Returns what a command is about: what the light bulb named, else the selection, else the file. */
function targetOf(given: unknown): Target | undefined {
  if (given && typeof given === "object" && "document" in given) return given as Target;
  const editor = vscode.window.activeTextEditor;
  return editor && (editor.selection.isEmpty ? whole(editor.document) : { document: editor.document, range: editor.selection });
}

function provideCodeActions(document: vscode.TextDocument, range: vscode.Range, { diagnostics }: vscode.CodeActionContext) {
  const action = (title: string, name: string, kind: vscode.CodeActionKind, about: vscode.Range) =>
    Object.assign(new vscode.CodeAction(title, kind), {
      command: { title, command: "kilogo." + name, arguments: [{ document, range: about }] },
    });
  const { QuickFix, RefactorRewrite } = vscode.CodeActionKind;
  const actions = [];
  if (diagnostics.some(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)) {
    const around = new vscode.Range(Math.max(range.start.line - linesAroundProblem, 0), 0, range.end.line + linesAroundProblem + 1, 0);
    actions.push(action(vscode.l10n.t("Fix with kilogo"), "fix", QuickFix, document.validateRange(around)));
  }
  if (!range.isEmpty) {
    actions.push(
      action(vscode.l10n.t("Add to chat"), "addToChat", RefactorRewrite, range),
      action(vscode.l10n.t("Explain with kilogo"), "explain", RefactorRewrite, range),
      action(vscode.l10n.t("Improve with kilogo"), "improve", RefactorRewrite, range),
    );
  }
  return actions;
}

/** The commands and light-bulb actions that take code to the chat. */
export function codeActions(servers: Servers, views: Views): vscode.Disposable {
  const about = (message: (target: Target, name: string) => ToPage) => async (given: unknown) => {
    const target = targetOf(given);
    if (!target) return;
    const name = labelOf(vscode.workspace.asRelativePath(target.document.uri, false), target.range);
    await views.tellChat(servers.of(target.document.uri) ?? servers.required(), message(target, name));
  };
  const request = (action: EditorContext["action"], wording: (code: string) => string) =>
    about(({ document, range }, name) => {
      const context = { action, selections: [selectionOf(document, range)], problems: problems(document.uri) };
      return { kind: "send", text: wording(name), context };
    });
  return vscode.Disposable.from(
    commands({
      addToChat: about(({ document, range }, name) => ({ kind: "attach", name, text: document.getText(range) })),
      explain: request("explain", (code) => vscode.l10n.t("Explain {code}", { code })),
      fix: request("fix", (code) => vscode.l10n.t("Fix {code}", { code })),
      improve: request("improve", (code) => vscode.l10n.t("Improve {code}", { code })),
    }),
    vscode.languages.registerCodeActionsProvider(
      { scheme: "file" },
      { provideCodeActions: (document, range, context) => (servers.current ? provideCodeActions(document, range, context) : []) },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix, vscode.CodeActionKind.RefactorRewrite] },
    ),
  );
}
