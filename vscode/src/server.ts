import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { ServerEvent } from "../../web/src/api/types";
import { eventsOf, unwrap, type Connection } from "./connection";
import { launch, program } from "./launch";
import { complain, complainOnce, inBackground, messageOf } from "./report";
import { UnsavedGuard } from "./unsaved";

const [firstPause, longestPause] = [250, 30_000];

interface Run {
  connection: Connection;
  unsaved: UnsavedGuard;
}

/** The server of one workspace folder. It starts when it is first needed, and again after a crash. */
export class Server {
  /** Why it could not start the last time. */
  failure = "";

  private run: Promise<Run> | undefined;
  private ended = Promise.resolve();
  private stop = new AbortController();
  private pause = firstPause;
  private complain = complainOnce();

  constructor(
    readonly folder: vscode.WorkspaceFolder,
    private readonly extension: vscode.Uri,
    private readonly listener: { hear: (event: ServerEvent) => void; changed: () => void },
  ) {}

  /** Resolves once the server runs and knows which files are unsaved. */
  async connect(): Promise<Connection> {
    const { connection, unsaved } = await (this.run ??= this.start(this.stop.signal, this.ended));
    await unsaved.update();
    return connection;
  }

  async api() {
    return (await this.connect()).api;
  }

  /** Ends the server for good. It first completes its checkpoints. */
  async end() {
    this.stop.abort();
    const run = await this.run?.catch(() => undefined);
    if (run && !run.connection.closed.aborted) await once(run.connection.closed, "abort");
  }

  /** Ends the server, and has the next request start another, once this one has let go of its sessions. */
  async reset() {
    const ended = this.end();
    [this.stop, this.pause, this.complain] = [new AbortController(), firstPause, complainOnce()];
    [this.ended, this.run] = [ended, undefined];
    await ended;
  }

  private async start(stop: AbortSignal, after?: Promise<void>): Promise<Run> {
    try {
      await after;
      stop.throwIfAborted();
      const connection = await launch(program(this.extension), this.folder.uri.fsPath, stop);
      const began = Date.now();
      connection.closed.addEventListener("abort", () => {
        if (stop.aborted) return;
        complain(vscode.l10n.t("kilogo stopped unexpectedly and is starting again. Your sessions are saved; a running turn has ended."));
        // Only a run that has lasted starts the backoff over.
        this.pause = Date.now() - began > longestPause ? firstPause : Math.min(this.pause * 2, longestPause);
        this.run = sleep(this.pause, undefined, { signal: stop }).then(() => this.start(stop));
        inBackground(this.connect());
      });
      inBackground(this.follow(connection));
      [this.failure, this.complain] = ["", complainOnce()];
      return { connection, unsaved: new UnsavedGuard(connection) };
    } catch (error) {
      if (stop.aborted) throw error;
      this.failure = vscode.l10n.t("kilogo cannot start: {reason}", { reason: messageOf(error) });
      this.complain(this.failure);
      // A later request tries again, as the user may have mended the cause.
      setTimeout(() => stop.aborted || (this.run = undefined), 2000);
      throw new Error(this.failure, { cause: error });
    } finally {
      this.listener.changed();
    }
  }

  private async follow({ api, closed }: Connection) {
    for (let after = ""; !closed.aborted;) {
      try {
        const body = await unwrap(api.GET("/global/event", { params: { query: { after } }, parseAs: "stream" }));
        for await (const { payload } of eventsOf<{ payload: ServerEvent }>(body)) {
          after = payload.id;
          this.listener.hear(payload);
        }
      } catch {
        // The server has ended, which is reported, or it dropped a reader that the machine's sleep had stalled.
      }
      await sleep(1000);
    }
  }
}
