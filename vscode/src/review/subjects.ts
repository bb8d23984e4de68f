import * as vscode from "vscode";
import type { components } from "../../../web/src/api/schema.gen";
import { unwrap, type Connection } from "../connection";
import { queue } from "../queue";
import type { Server } from "../server";

type Review = components["schemas"]["Review"];
export type ChangedFile = Review["files"][number];
export type Hunk = ChangedFile["hunks"][number];
export type Verdict = "accept" | "reject";

/** Returns what can be decided in a file: its hunks, or the whole of one that has none, as a binary file. */
const piecesOf = (file: ChangedFile): (Hunk | ChangedFile)[] => (file.hunks.length > 0 ? file.hunks : [file]);

/** A set of changes under review. */
export abstract class Subject {
  files: ChangedFile[] = [];
  /** The decisions that have not been sent yet. */
  readonly verdicts = new Map<string, Verdict>();

  constructor(
    readonly server: Server,
    readonly id: string,
  ) {}

  abstract title(file: ChangedFile): string;
  abstract load(): Promise<void>;
  abstract decide(pieces: (Hunk | ChangedFile)[], verdict: Verdict): Promise<void>;
  abstract undo(): Promise<void>;

  /** Returns a file with its text, for which a long list has no room. */
  withText(file: ChangedFile): Promise<ChangedFile | undefined> {
    return Promise.resolve(file);
  }

  undecided(file: ChangedFile) {
    return piecesOf(file).filter(({ id }) => !this.verdicts.has(id));
  }
}

/** An edit that waits for approval. Nothing is written until each of its hunks is decided. */
export class Proposal extends Subject {
  private readonly history: string[][] = [];
  private readonly params = { path: { requestID: this.id } };

  title({ name, movedTo }: ChangedFile) {
    return vscode.l10n.t("{name} (proposed)", { name: movedTo ? `${name} → ${movedTo}` : name });
  }

  async load() {
    this.files = (await unwrap((await this.server.api()).GET("/kilogo/permission/{requestID}/review", { params: this.params }))).files;
    const current = new Set(this.files.flatMap(piecesOf).map(({ id }) => id));
    for (const id of this.verdicts.keys()) if (!current.has(id)) this.verdicts.delete(id);
  }

  async decide(pieces: (Hunk | ChangedFile)[], verdict: Verdict) {
    const ids = pieces.map(({ id }) => id);
    for (const id of ids) this.verdicts.set(id, verdict);
    this.history.push(ids);
    if (this.files.some((file) => this.undecided(file).length > 0)) return;
    const accept = this.files.flatMap(piecesOf).flatMap(({ id }) => (this.verdicts.get(id) === "accept" ? [id] : []));
    try {
      await unwrap(
        (await this.server.api()).POST("/kilogo/permission/{requestID}/review", {
          params: this.params,
          body: { accept, interactive: true },
        }),
      );
      this.files = [];
    } catch (error) {
      await this.undo();
      throw error;
    }
  }

  undo() {
    for (const id of this.history.pop() ?? []) this.verdicts.delete(id);
    return Promise.resolve();
  }
}

/** What a session has written, and the user has not decided on. A rejection changes the file at once. */
export class Finished extends Subject {
  private readonly params = { path: { sessionID: this.id } };
  private readonly inTurn = queue();

  title({ name }: ChangedFile) {
    return vscode.l10n.t("{name} (changed by kilogo)", { name });
  }

  /** Takes the review that a call returns. Calls go one at a time, so that the last answer is the latest. */
  private show(call: (api: Connection["api"]) => Promise<Review>) {
    return this.inTurn(async () => {
      this.files = (await call(await this.server.api())).files;
    });
  }

  async load() {
    await this.show((api) => unwrap(api.GET("/kilogo/session/{sessionID}/review", { params: this.params })));
  }

  override async withText(file: ChangedFile) {
    if (!file.omitted) return file;
    const params = { ...this.params, query: { path: file.path } };
    return (await unwrap((await this.server.api()).GET("/kilogo/session/{sessionID}/review", { params }))).files[0];
  }

  async decide(pieces: (Hunk | ChangedFile)[], verdict: Verdict) {
    const force = verdict === "reject" && pieces.some(({ edited }) => edited);
    const question = vscode.l10n.t("You have edited these lines since. Rejecting the change discards your edits too.");
    if (force && !(await vscode.window.showWarningMessage(question, { modal: true }, vscode.l10n.t("Reject")))) return;
    const body = { [verdict]: pieces.map(({ id }) => id), force };
    await this.show((api) => unwrap(api.POST("/kilogo/session/{sessionID}/review", { params: this.params, body })));
  }

  async undo() {
    await this.show((api) => unwrap(api.POST("/kilogo/session/{sessionID}/review/undo", { params: this.params })));
  }
}
