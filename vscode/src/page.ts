import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { PageRequest, Setup, Showing, Surface, ToHost, ToPage } from "../../web/src/host/protocol";
import type { Surroundings } from "./surroundings";
import { attempt, messageOf } from "./report";
import type { Server } from "./server";

/** The packaging fills in the source expression of the diagram renderer's script, and the files that app.js imports at once. */
declare const PAGES: { diagramScript: string; chunks: string[] };

const patience = 2000;

export interface PageOptions {
  webview: vscode.Webview;
  surface: Surface;
  server: Server;
  link: string;
  media: vscode.Uri;
  context: Surroundings;
  /** Gets the messages that concern more than this page. */
  hear: (page: Page, message: ToHost) => void;
}

const attribute = (text: string) => text.replace(/[&"<]/g, (character) => `&#${character.charCodeAt(0)};`);

function html({ webview, surface, server, link, media }: PageOptions) {
  const folder = webview.asWebviewUri(media).toString() + "/";
  const setup: Setup = { surface, folder: server.folder.uri.toString(), link, locale: vscode.env.language };
  // The page has no network. The diagram renderer's frame inherits this policy, and needs its script and inline styles.
  const policy = `default-src 'none'; script-src ${webview.cspSource} ${PAGES.diagramScript}; style-src ${webview.cspSource} 'unsafe-inline'; img-src ${webview.cspSource} data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${attribute(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="kilogo-host" content="${attribute(JSON.stringify(setup))}">
<title>kilogo</title>
<link rel="stylesheet" href="${attribute(folder)}style.css">
${PAGES.chunks.map((name) => `<link rel="modulepreload" href="${attribute(folder + name)}">`).join("")}
<script type="module" src="${attribute(folder)}app.js"></script>
</head><body></body></html>`;
}

/** One copy of the web app in a webview. Its requests pass through here, so it works wherever the window is. */
export class Page implements vscode.Disposable {
  readonly server: Server;
  showing: Showing;

  private readonly requests = new Map<number, AbortController>();
  private readonly subscriptions: vscode.Disposable;
  /** What waits for the page's script to start. */
  private held: ToPage[] | undefined = [];
  private focus = "";
  private answered = false;
  private disposed = false;

  constructor(private readonly options: PageOptions) {
    const { webview, server, link, media, context } = options;
    [this.server, this.showing] = [server, { link }];
    this.subscriptions = vscode.Disposable.from(
      webview.onDidReceiveMessage((message: ToHost) => this.hear(message)),
      context.onChange(() => this.tellFocus()),
    );
    webview.options = { enableScripts: true, localResourceRoots: [media] };
    webview.html = html(options);
  }

  tell(message: ToPage) {
    if (this.held) this.held.push(message);
    else if (!this.disposed) void this.options.webview.postMessage(message);
  }

  /** Reports whether the page still runs. */
  answers(): Promise<boolean> {
    this.answered = false;
    this.tell({ kind: "ping" });
    return sleep(patience).then(() => this.answered);
  }

  private tellFocus() {
    const focus = this.options.context.focus(this.server.folder);
    if (JSON.stringify(focus) !== this.focus) this.tell({ kind: "focus", focus });
    this.focus = JSON.stringify(focus);
  }

  private async tellContext(id: number, withTerminal: boolean) {
    let context = {};
    try {
      context = await this.options.context.gather(this.server.folder, withTerminal);
    } finally {
      this.tell({ kind: "context", id, context });
    }
  }

  private hear(message: ToHost) {
    switch (message.kind) {
      case "ready":
        this.begin();
        this.options.hear(this, message);
        break;
      case "request":
        void this.carry(message.id, message);
        break;
      case "pong":
        this.answered = true;
        break;
      case "cancel":
        this.requests.get(message.id)?.abort();
        break;
      case "context":
        attempt(this.tellContext(message.id, message.terminal));
        break;
      case "share":
        void vscode.workspace.getConfiguration("kilogo").update("shareContext", message.shared, vscode.ConfigurationTarget.Global);
        break;
      case "showing":
        this.showing = message.showing;
        this.options.hear(this, message);
        break;
      default:
        this.options.hear(this, message);
    }
  }

  /** A page also starts anew when the user moves its view. */
  private begin() {
    const waiting = this.held ?? [{ kind: "go", link: this.showing.link }];
    this.abortRequests();
    [this.held, this.focus] = [undefined, ""];
    for (const message of waiting) this.tell(message);
    this.tellFocus();
  }

  private async carry(id: number, request: PageRequest) {
    const controller = new AbortController();
    this.requests.set(id, controller);
    try {
      const reply = await (await this.server.connect()).send(request, controller.signal);
      this.tell({ kind: "head", id, status: reply.statusCode ?? 0, headers: { "content-type": reply.headers["content-type"] ?? "" } });
      // A copy, since a Buffer is a view of memory that holds other things too.
      for await (const data of reply) this.tell({ kind: "chunk", id, data: new Uint8Array(data as Buffer) });
      this.tell({ kind: "end", id });
    } catch (error) {
      this.tell({ kind: "end", id, failure: messageOf(error) });
    } finally {
      this.requests.delete(id);
    }
  }

  private abortRequests() {
    for (const request of this.requests.values()) request.abort();
  }

  dispose() {
    this.disposed = true;
    this.subscriptions.dispose();
    this.abortRequests();
  }
}
