import * as vscode from "vscode";
import type { Setup, Surface, ToHost, ToPage } from "../../web/src/host/protocol";
import type { Surroundings } from "./surroundings";
import { Page } from "./page";
import { attempt, commands, inBackground, log } from "./report";
import type { Server } from "./server";
import type { Servers } from "./servers";

const sidebarID = "kilogo.chat";
// A hidden page keeps its draft, its attachments and its place in the conversation.
const kept = { retainContextWhenHidden: true };

const viewOf = (link: string) => link.split("/")[1];

function titleOf(link: string) {
  if (viewOf(link) === "agents") return vscode.l10n.t("Agent Manager");
  return viewOf(link) === "browser" ? vscode.l10n.t("Browser") : undefined;
}

/** The places where the web app shows: the sidebar, tabs, and the panels of the Agent Manager and the browser. */
export class Views implements vscode.Disposable {
  private view: vscode.WebviewView | undefined;
  private sidebar: Page | undefined;
  private forSidebar: ToPage[] = [];
  /** Where the sidebar was in each folder. */
  private readonly places = new WeakMap<Server, string>();
  private readonly panels = new Map<Page, vscode.WebviewPanel>();
  private readonly messages = new vscode.EventEmitter<{ page: Page; message: ToHost }>();
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable;

  readonly onMessage = this.messages.event;
  /** Fires when another page is the active one, or a page shows something else. */
  readonly onChange = this.changes.event;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly servers: Servers,
    private readonly context: Surroundings,
  ) {
    const restorer = (surface: Surface) =>
      vscode.window.registerWebviewPanelSerializer("kilogo." + surface, {
        deserializeWebviewPanel: (panel, state: Partial<Setup> | undefined) => {
          const server = servers.of(state?.folder ? vscode.Uri.parse(state.folder) : undefined);
          if (server) this.fill(panel, surface, server, state?.link ?? "#/");
          else panel.dispose();
          return Promise.resolve();
        },
      });
    this.subscriptions = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(sidebarID, { resolveWebviewView: (view) => this.adopt(view) }, { webviewOptions: kept }),
      restorer("tab"),
      restorer("panel"),
      vscode.window.tabGroups.onDidChangeTabGroups(({ closed }) => closed.length > 0 && inBackground(this.revive())),
      servers.onChange(() => this.followFolders()),
      commands({
        newChat: () => this.tellSidebar(servers.required(), { kind: "go", link: "#/" }),
        settings: () => this.tellSidebar(servers.required(), { kind: "go", link: "#/settings" }),
        openInTab: () => this.openPanel("tab", servers.required(), this.sidebar?.showing.link ?? "#/"),
        agentManager: () => this.open(servers.required(), "#/agents"),
        browser: () => {
          const { server, sessionID } = this.session();
          return this.open(server, "#/browser/" + sessionID);
        },
        switchFolder: async () => {
          const server = servers.of((await vscode.window.showWorkspaceFolderPick())?.uri);
          if (server) await servers.choose(server);
        },
      }),
    );
  }

  get pages(): Page[] {
    return [...(this.sidebar ? [this.sidebar] : []), ...this.panels.keys()];
  }

  /** The chat that the user is in: the active tab's, else the sidebar's, else any. */
  get active(): Page | undefined {
    const chats = [...this.panels].filter(([, panel]) => panel.viewType === "kilogo.tab");
    return chats.find(([, panel]) => panel.active)?.[0] ?? this.sidebar ?? chats[0]?.[0];
  }

  /** Returns the session that a command is about. */
  session() {
    const page = [this.active, ...this.pages].find((each) => each?.showing.sessionID);
    if (!page?.showing.sessionID) throw new Error(vscode.l10n.t("Open a session first."));
    return { server: page.server, sessionID: page.showing.sessionID };
  }

  /** Gives a message to a folder's chat: a tab that is in view, or else the sidebar. */
  async tellChat(server: Server, message: ToPage) {
    const tab = [...this.panels].find(([page, panel]) => page.server === server && panel.viewType === "kilogo.tab" && panel.visible);
    if (!tab) return this.tellSidebar(server, message);
    tab[1].reveal();
    tab[0].tell(message);
  }

  private async tellSidebar(server: Server, message: ToPage) {
    await this.servers.choose(server);
    if (this.sidebar) this.sidebar.tell(message);
    else this.forSidebar.push(message);
    await vscode.commands.executeCommand(sidebarID + ".focus");
  }

  private async open(server: Server, link: string) {
    if (!titleOf(link)) return this.tellChat(server, { kind: "go", link });
    const panel = [...this.panels].find(([page]) => page.server === server && page.showing.link === link)?.[1];
    if (panel) panel.reveal();
    else this.openPanel("panel", server, link);
  }

  private openPanel(surface: Surface, server: Server, link: string) {
    const column = viewOf(link) === "browser" ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
    const panel = vscode.window.createWebviewPanel("kilogo." + surface, "kilogo", column, { ...kept, enableFindWidget: true });
    this.fill(panel, surface, server, link);
  }

  private fill(panel: vscode.WebviewPanel, surface: Surface, server: Server, link: string) {
    const page = this.page(panel.webview, surface, server, link);
    panel.title = [titleOf(link) ?? "kilogo", this.nameOf(server)].filter(Boolean).join(" · ");
    panel.iconPath = vscode.Uri.joinPath(this.extension, "media", "icon.svg");
    this.panels.set(page, panel);
    panel.onDidChangeViewState(() => this.changes.fire());
    panel.onDidDispose(() => {
      page.dispose();
      this.panels.delete(page);
      this.changes.fire();
    });
  }

  private adopt(view: vscode.WebviewView) {
    this.view = view;
    view.onDidDispose(() => {
      this.sidebar?.dispose();
      this.view = this.sidebar = undefined;
    });
    this.followFolders();
  }

  /**
   * VS Code 1.114 puts a webview that is made while a modal editor is open inside that editor, and
   * destroys it unannounced when that closes. Granting Workspace Trust does just this to the sidebar.
   */
  private async revive() {
    const { view, sidebar } = this;
    if (!view || !sidebar || (await sidebar.answers()) || this.sidebar !== sidebar) return;
    log.info("The sidebar does not answer, and is made anew.");
    view.onDidDispose(() => vscode.commands.executeCommand("setContext", "kilogo.rebuilding", false));
    await vscode.commands.executeCommand("setContext", "kilogo.rebuilding", true);
  }

  private followFolders() {
    for (const [{ server }, panel] of this.panels) if (this.servers.of(server.folder.uri) !== server) panel.dispose();
    const server = this.servers.current;
    if (!this.view) return;
    this.view.title = server && this.nameOf(server);
    if (this.sidebar?.server === server) return;
    this.sidebar?.dispose();
    this.sidebar = server && this.page(this.view.webview, "sidebar", server, this.places.get(server) ?? "#/");
    for (const message of this.forSidebar.splice(0)) this.sidebar?.tell(message);
    this.changes.fire();
  }

  /** A folder needs naming only among others. */
  private nameOf(server: Server) {
    return (vscode.workspace.workspaceFolders?.length ?? 0) > 1 ? server.folder.name : undefined;
  }

  private page(webview: vscode.Webview, surface: Surface, server: Server, link: string) {
    const media = vscode.Uri.joinPath(this.extension, "media");
    return new Page({ webview, surface, server, link, media, context: this.context, hear: (page, message) => this.hear(page, message) });
  }

  private hear(page: Page, message: ToHost) {
    if (message.kind === "open") attempt(this.open(page.server, message.link));
    if (message.kind === "showing") {
      const { link, waiting } = message.showing;
      if (page === this.sidebar && this.view) {
        this.places.set(page.server, link);
        this.view.badge = { value: waiting ?? 0, tooltip: vscode.l10n.t("The agent is waiting for your answer.") };
      }
      this.changes.fire();
    }
    this.messages.fire({ page, message });
  }

  dispose() {
    this.subscriptions.dispose();
    for (const page of this.pages) page.dispose();
  }
}
