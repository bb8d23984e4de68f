import * as vscode from "vscode";
import type { ServerEvent } from "../../../web/src/api/types";
import { proposesEdit } from "../../../web/src/host/proposal";
import type { ToHost } from "../../../web/src/host/protocol";
import { Refusal } from "../connection";
import type { Page } from "../page";
import { attempt, commands, inBackground } from "../report";
import type { Server } from "../server";
import type { Servers } from "../servers";
import { fileOf } from "../tabs";
import type { Views } from "../views";
import { Diffs, lineOf, type Place } from "./diffs";
import { Finished, Proposal, type ChangedFile, type Subject, type Verdict } from "./subjects";

/** Follows what there is to review, and carries the user's decisions to the server. */
export class Reviews implements vscode.Disposable {
  /** By the id of the session or of the approval. */
  private readonly subjects = new Map<string, Subject>();
  private readonly diffs = new Diffs(this.subjects);
  private readonly counted = new WeakMap<Page, string | undefined>();
  private readonly subscriptions: vscode.Disposable;
  private lastDecided: Subject | undefined;

  constructor(
    servers: Servers,
    private readonly views: Views,
  ) {
    const verdicts = (verdict: Verdict) => ({
      [verdict + "Hunk"]: (given: unknown) => this.at(given, (place) => this.decide(place, hunkAt(place), verdict)),
      [verdict + "File"]: (given: unknown) => this.at(given, (place) => this.decide(place, place.subject.undecided(place.file), verdict)),
      [verdict + "All"]: (given: unknown) =>
        this.at(given, (place) =>
          this.decide(
            place,
            place.subject.files.flatMap((file) => place.subject.undecided(file)),
            verdict,
          ),
        ),
    });
    this.subscriptions = vscode.Disposable.from(
      this.diffs,
      servers.onEvent(({ server, event }) => this.follow(server, event)),
      views.onMessage(({ page, message }) => this.hear(page, message)),
      vscode.workspace.onDidSaveTextDocument(() => this.reload((subject) => this.diffs.isOpen(subject))),
      commands({
        ...verdicts("accept"),
        ...verdicts("reject"),
        review: () => {
          const { server, sessionID } = views.session();
          return this.review(this.subject(Finished, server, sessionID));
        },
        undoDecision: (given: unknown) => this.undo(this.placeOf(given)?.subject ?? this.lastDecided),
        openFile: (given: unknown) =>
          this.at(given, ({ file }) => vscode.commands.executeCommand("vscode.open", vscode.Uri.file(file.path))),
      }),
    );
  }

  private subject(kind: new (server: Server, id: string) => Subject, server: Server, id: string) {
    const known = this.subjects.get(id);
    const subject = known?.server === server ? known : new kind(server, id);
    this.subjects.set(id, subject);
    return subject;
  }

  private hear(page: Page, message: ToHost) {
    if (message.kind === "review") {
      const { sessionID, requestID } = message;
      attempt(this.review(this.subject(requestID ? Proposal : Finished, page.server, requestID ?? sessionID)));
    } else if (message.kind === "ready") {
      this.counted.delete(page);
      this.tellContested([page]);
    } else if (message.kind === "showing" && this.counted.get(page) !== message.showing.sessionID) {
      const { sessionID } = message.showing;
      this.counted.set(page, sessionID);
      this.forgetUnseen();
      if (sessionID) inBackground(this.load(this.subject(Finished, page.server, sessionID)));
    }
  }

  private follow(server: Server, event: ServerEvent) {
    switch (event.type) {
      case "permission.asked": {
        const { id, sessionID, parentID } = event.properties;
        const wanted = vscode.workspace.getConfiguration("kilogo").get("openProposals") === true && proposesEdit(event.properties);
        // It does not take the focus, so a key meant for something else decides nothing.
        if (wanted && this.pagesOf(parentID ?? sessionID).length > 0) inBackground(this.review(this.subject(Proposal, server, id), true));
        break;
      }
      case "permission.replied":
        this.drop(({ id }) => id === event.properties.requestID);
        break;
      case "session.deleted":
        this.drop(({ id }) => id === event.properties.sessionID);
        break;
      case "session.idle":
      case "kilogo.rewound":
      case "kilogo.reviewed":
        this.reload(({ id }) => id === event.properties.sessionID);
        break;
      case "server.connected":
        // A server that has started anew waits for no approval.
        this.drop((subject) => subject.server === server && subject instanceof Proposal);
        this.reload((subject) => subject.server === server);
        break;
    }
  }

  private pagesOf(sessionID: string) {
    return this.views.pages.filter(({ showing }) => showing.sessionID === sessionID);
  }

  private reload(concerned: (subject: Subject) => boolean) {
    for (const subject of this.subjects.values()) if (subject instanceof Finished && concerned(subject)) inBackground(this.load(subject));
  }

  private drop(concerned: (subject: Subject) => boolean) {
    for (const subject of [...this.subjects.values()].filter(concerned)) {
      subject.files = [];
      this.subjects.delete(subject.id);
      if (this.lastDecided === subject) this.lastDecided = undefined;
      inBackground(this.diffs.refresh(subject));
    }
  }

  private forgetUnseen() {
    this.drop((subject) => subject instanceof Finished && !this.diffs.isOpen(subject) && this.pagesOf(subject.id).length === 0);
  }

  private async load(subject: Subject) {
    await subject.load();
    await this.redraw(subject);
  }

  private async redraw(subject: Subject) {
    for (const page of this.pagesOf(subject.id)) page.tell({ kind: "unreviewed", sessionID: subject.id, files: subject.files.length });
    this.tellContested(this.views.pages);
    await this.diffs.refresh(subject);
  }

  private tellContested(pages: Page[]) {
    const requestIDs = [...this.subjects.values()].filter(({ verdicts }) => [...verdicts.values()].includes("reject")).map(({ id }) => id);
    for (const page of pages) page.tell({ kind: "contested", requestIDs });
  }

  private async review(subject: Subject, unasked = false) {
    await this.load(subject);
    if (subject.files.length === 0 && !unasked) void vscode.window.showInformationMessage(vscode.l10n.t("No file has changed."));
    const file = unasked || subject.files.length < 2 ? subject.files[0] : await pickFile(subject.files);
    if (file && this.subjects.has(subject.id)) await this.diffs.open(subject, file, unasked);
  }

  /** A button above a hunk gives its place, a menu its file, and the command palette nothing. */
  private placeOf(given: unknown): Place | undefined {
    if (given && typeof given === "object" && "subject" in given) return given as Place;
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return this.diffs.placeOf(given instanceof vscode.Uri ? given : tab && fileOf(tab));
  }

  private at(given: unknown, act: (place: Place) => unknown) {
    const place = this.placeOf(given);
    return place && act(place);
  }

  private async decide({ subject, file }: Place, pieces: Parameters<Subject["decide"]>[0], verdict: Verdict) {
    if (pieces.length === 0) return;
    try {
      await subject.decide(pieces, verdict);
    } catch (error) {
      // What is on the screen may be out of date.
      if (error instanceof Refusal) inBackground(this.load(subject));
      throw error;
    }
    if (this.subjects.has(subject.id)) this.lastDecided = subject;
    const open = subject.files.filter((each) => subject.undecided(each).length > 0);
    await this.redraw(subject);
    if (open[0] && !open.some(({ path }) => path === file.path)) await this.diffs.open(subject, open[0]);
  }

  private async undo(given: Subject | undefined) {
    const session = given ? undefined : this.views.session();
    const subject = session ? this.subject(Finished, session.server, session.sessionID) : given;
    if (!subject) return;
    const known = new Set(subject.files.map(({ id }) => id));
    await subject.undo();
    await this.redraw(subject);
    const back = subject.files.find(({ id }) => !known.has(id));
    if (back) await this.diffs.open(subject, back);
  }

  dispose() {
    this.subscriptions.dispose();
  }
}

/** Returns the hunk that a command named, or else those that the selection touches. */
function hunkAt({ file, hunk }: Place) {
  const editor = vscode.window.activeTextEditor;
  if (hunk || !editor) return hunk ? [hunk] : [];
  const { start, end } = editor.selection;
  const onOldSide = editor.document.uri.query.endsWith("/before");
  return file.hunks.filter((each) => {
    const [first, count] = onOldSide ? [each.oldStart - 1, each.oldLines] : [lineOf(each), each.newLines];
    return first <= end.line && start.line < first + Math.max(count, 1);
  });
}

async function pickFile(files: ChangedFile[]) {
  const icons: Record<string, string> = { added: "diff-added", deleted: "diff-removed" };
  const choices = files.map((file) => {
    const sum = (key: "newLines" | "oldLines") => file.hunks.reduce((total, hunk) => total + hunk[key], 0);
    const iconPath = new vscode.ThemeIcon(icons[file.status] ?? "diff-modified");
    return { file, label: file.name, iconPath, description: `+${sum("newLines")} −${sum("oldLines")}` };
  });
  return (await vscode.window.showQuickPick(choices, { placeHolder: vscode.l10n.t("Review changes") }))?.file;
}
