import * as vscode from "vscode";
import { queue } from "../queue";
import { fileOf, tabs } from "../tabs";
import type { ChangedFile, Hunk, Subject, Verdict } from "./subjects";

const scheme = "kilogo-review";

/** One file of a review, and one of its hunks if the command was about that. */
export interface Place {
  subject: Subject;
  file: ChangedFile;
  hunk?: Hunk;
}

const uriOf = (subject: Subject, file: ChangedFile, side: "before" | "after") =>
  vscode.Uri.file(file.path).with({ scheme, query: `${subject.id}/${side}` });

const subjectID = (uri: vscode.Uri | undefined) => (uri?.scheme === scheme ? uri.query.split("/")[0] : undefined);

/** Returns the line of the new text, counted from 0, at which a hunk starts. */
export const lineOf = (hunk: Hunk) => Math.max(hunk.newStart - 1, 0);

/**
 * Shows reviews in the editor's diff view. Both sides are the server's text, and read-only, so a
 * button always stands at the very lines that it decides on.
 */
export class Diffs implements vscode.TextDocumentContentProvider, vscode.CodeLensProvider, vscode.Disposable {
  /** A file that opens takes over the tab of one that is about to be closed. */
  private readonly inTurn = queue();
  private readonly texts = new vscode.EventEmitter<vscode.Uri>();
  private readonly lenses = new vscode.EventEmitter<void>();
  readonly onDidChange = this.texts.event;
  readonly onDidChangeCodeLenses = this.lenses.event;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(scheme, this),
    vscode.languages.registerCodeLensProvider({ scheme }, this),
  );

  constructor(private readonly subjects: ReadonlyMap<string, Subject>) {
    // Those that the editor restored belong to no review.
    void vscode.window.tabGroups.close(tabs().filter((tab) => subjectID(fileOf(tab))));
  }

  placeOf(uri: vscode.Uri | undefined): Place | undefined {
    const subject = this.subjects.get(subjectID(uri) ?? "");
    const file = subject?.files.find((each) => uriOf(subject, each, "after").fsPath === uri?.fsPath);
    return subject && file && { subject, file };
  }

  private tabsOf(subject: Subject) {
    return tabs().filter((tab) => subjectID(fileOf(tab)) === subject.id);
  }

  isOpen(subject: Subject) {
    return this.tabsOf(subject).length > 0;
  }

  async open(subject: Subject, file: ChangedFile, preserveFocus = false) {
    const sides = [uriOf(subject, file, "before"), uriOf(subject, file, "after")];
    // A chat in the active tab is not to be covered.
    const beside = vscode.window.tabGroups.activeTabGroup.activeTab?.input instanceof vscode.TabInputWebview;
    const options = { preserveFocus, viewColumn: beside ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active };
    await this.inTurn(() => vscode.commands.executeCommand("vscode.diff", ...sides, subject.title(file), options));
  }

  /** Redraws a review, and closes the files that have left it. */
  async refresh(subject: Subject) {
    for (const { uri } of vscode.workspace.textDocuments) if (this.placeOf(uri)?.subject === subject) this.texts.fire(uri);
    this.lenses.fire();
    const gone = () => this.tabsOf(subject).filter((tab) => !this.placeOf(fileOf(tab)));
    await this.inTurn(() => vscode.window.tabGroups.close(gone(), true));
  }

  async provideTextDocumentContent(uri: vscode.Uri) {
    const place = this.placeOf(uri);
    const file = await place?.subject.withText(place.file);
    if (file?.binary || file?.omitted) return uri.query.endsWith("/after") ? vscode.l10n.t("This file cannot be shown as text.") : "";
    return (uri.query.endsWith("/after") ? file?.after : file?.before) ?? "";
  }

  provideCodeLenses({ uri, lineCount }: vscode.TextDocument) {
    const place = this.placeOf(uri);
    if (!place || !uri.query.endsWith("/after")) return [];
    const offers: Record<Verdict, string> = {
      accept: "$(check) " + vscode.l10n.t("Accept"),
      reject: "$(close) " + vscode.l10n.t("Reject"),
    };
    const states: Record<Verdict, string> = { accept: vscode.l10n.t("Accepted"), reject: vscode.l10n.t("Rejected") };
    return place.file.hunks.flatMap((hunk) => {
      const line = Math.min(lineOf(hunk), lineCount - 1);
      return (["accept", "reject"] as const).map((verdict) => {
        const command =
          place.subject.verdicts.get(hunk.id) === verdict
            ? { title: states[verdict], command: "" }
            : { title: offers[verdict], command: `kilogo.${verdict}Hunk`, arguments: [{ ...place, hunk }] };
        return new vscode.CodeLens(new vscode.Range(line, 0, line, 0), command);
      });
    });
  }

  dispose() {
    this.subscriptions.dispose();
  }
}
