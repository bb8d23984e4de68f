// The server debounces, caches, picks the context and leaves out private files. This only hands it the editor's text.
import * as vscode from "vscode";
import { eventsOf, unwrap } from "./connection";
import { commands, complainOnce, messageOf, signalOf } from "./report";
import type { Server } from "./server";
import type { Servers } from "./servers";

const [longestPrefix, longestSuffix, longestOpenFile] = [16 << 10, 8 << 10, 8 << 10];
const [mostOpenFiles, mostEdits, linesAroundEdit] = [5, 5, 10];
/** How long a server that has no model for it is left alone. The settings file may be edited by hand. */
const restWhenOff = 5000;

interface Completion {
  choices?: { delta: { content: string } }[];
  skipped?: string;
}

const between = (document: vscode.TextDocument, start: number, end: number) =>
  document.getText(new vscode.Range(document.positionAt(start), document.positionAt(end)));

class Autocomplete implements vscode.InlineCompletionItemProvider {
  /** Newest first. */
  private edits: { document: vscode.TextDocument; line: number }[] = [];
  private viewed: vscode.TextDocument[] = [];
  private complain = complainOnce();
  readonly offUntil = new Map<Server, number>();

  constructor(private readonly servers: Servers) {}

  edited({ document, contentChanges: [change] }: vscode.TextDocumentChangeEvent) {
    if (!change || document.uri.scheme !== "file") return;
    const { line } = change.range.start;
    const elsewhere = this.edits.filter((each) => each.document !== document || Math.abs(each.line - line) > linesAroundEdit);
    this.edits = [{ document, line }, ...elsewhere].slice(0, mostEdits);
  }

  shown(editor: vscode.TextEditor | undefined) {
    if (editor?.document.uri.scheme !== "file") return;
    this.viewed = [editor.document, ...this.viewed.filter((each) => each !== editor.document)].slice(0, mostOpenFiles + 1);
  }

  private neighbors(current: vscode.TextDocument, server: Server) {
    const usable = (document: vscode.TextDocument) => !document.isClosed && this.servers.of(document.uri) === server;
    return {
      recentEdits: this.edits
        .filter(({ document }) => usable(document))
        .map(({ document, line }) => {
          const around = new vscode.Range(Math.max(line - linesAroundEdit, 0), 0, line + linesAroundEdit, 0);
          return { path: document.fileName, text: document.getText(around).slice(0, longestOpenFile) };
        }),
      openFiles: this.viewed
        .filter((document) => document !== current && usable(document))
        .slice(0, mostOpenFiles)
        .map((document) => ({ path: document.fileName, text: between(document, 0, longestOpenFile) })),
    };
  }

  async provideInlineCompletionItems(
    document: vscode.TextDocument,
    position: vscode.Position,
    { triggerKind, selectedCompletionInfo }: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ) {
    const server = this.servers.of(document.uri);
    const manual = triggerKind === vscode.InlineCompletionTriggerKind.Invoke;
    const automatic = vscode.workspace.getConfiguration("kilogo").get("suggestWhileTyping") === true;
    if (!server || server.failure || (!manual && (!automatic || Date.now() < (this.offUntil.get(server) ?? 0)))) return [];
    // While the list of suggestions is open, the editor shows only what continues its selected item.
    const { range, text } = selectedCompletionInfo ?? { range: new vscode.Range(position, position), text: "" };
    const [start, end] = [document.offsetAt(range.start), document.offsetAt(range.end)];
    const body = {
      path: document.fileName,
      language: document.languageId,
      manual,
      prefix: between(document, start - longestPrefix, start) + text,
      suffix: between(document, end, end + longestSuffix),
      ...this.neighbors(document, server),
    };
    try {
      const reply = await unwrap((await server.api()).POST("/kilo/fim", { body, parseAs: "stream", signal: signalOf(token) }));
      let content = "";
      for await (const { choices, skipped } of eventsOf<Completion>(reply)) {
        if (skipped === "off") this.offUntil.set(server, Date.now() + restWhenOff);
        content += choices?.[0]?.delta.content ?? "";
      }
      return content ? [new vscode.InlineCompletionItem(text + content, range)] : [];
    } catch (error) {
      if (!token.isCancellationRequested) this.complain(vscode.l10n.t("Autocomplete failed: {reason}", { reason: messageOf(error) }));
      return [];
    }
  }

  async chooseModel() {
    const api = await this.servers.required().api();
    const [models, { model, fillers }] = await Promise.all([unwrap(api.GET("/kilogo/model")), unwrap(api.GET("/kilogo/autocomplete"))]);
    const choices = [...new Set(["", ...fillers, model, ...models.map(({ ref }) => ref)])].map((ref) => ({
      ref,
      label: ref || vscode.l10n.t("Off"),
      description: ref === model ? "$(check)" : "",
    }));
    const placeHolder = vscode.l10n.t("The code around your cursor is sent to this model as you type.");
    const choice = await vscode.window.showQuickPick(choices, { placeHolder });
    if (!choice) return;
    await unwrap(api.PUT("/kilogo/settings", { body: { keys: ["autocomplete", "model"], value: choice.ref } }));
    this.complain = complainOnce();
  }
}

export function autocomplete(servers: Servers): vscode.Disposable {
  const provider = new Autocomplete(servers);
  provider.shown(vscode.window.activeTextEditor);
  return vscode.Disposable.from(
    vscode.languages.registerInlineCompletionItemProvider({ scheme: "file" }, provider),
    vscode.workspace.onDidChangeTextDocument((change) => provider.edited(change)),
    vscode.window.onDidChangeActiveTextEditor((editor) => provider.shown(editor)),
    servers.onEvent(({ event }) => event.type === "global.config.updated" && provider.offUntil.clear()),
    commands({ chooseAutocomplete: () => provider.chooseModel() }),
  );
}
