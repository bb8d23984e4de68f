// What every test in the editor needs. e2e/vscode starts code-server and sets the WEB_ variables.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Frame, Page } from "playwright-core";
import { home, link } from "../../web/test/browser";

/** Enough for a window to start on a busy machine. */
const patience = 60_000;

/** Waits for what no event tells of, such as a file's content. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + patience; ;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(20);
    }
  }
}

export async function openWindow(page: Page, what: Record<string, string>) {
  await page.goto(`${link}?${new URLSearchParams(what)}`);
  // Only a first window waits here for the extension: later ones draw its icon from memory.
  await kilogoIcon(page).waitFor({ timeout: patience });
}

/**
 * Opens a workspace until it shows a folder. VS Code 1.114 reads its file and a cached copy at once, and keeps the
 * copy's folders if both arrive together. Until a window has written that copy, it then has none.
 */
export async function openWorkspace(page: Page, workspace: string, folderName: string) {
  const folder = page.getByRole("tree", { name: "Files Explorer" }).getByRole("treeitem", { name: folderName, exact: true });
  await eventually(async () => {
    await openWindow(page, { workspace });
    await folder.or(page.getByRole("heading", { name: "No Folder Opened" })).waitFor({ timeout: patience });
    assert(await folder.isVisible(), "the editor has opened the workspace without its folders");
  });
}

export const kilogoIcon = (page: Page) => page.locator(".activitybar").getByRole("tab", { name: /^kilogo/ });
export const statusItem = (page: Page) => page.locator('[id="kilogo.kilogo.kilogo"]');
export const toast = (page: Page, text: string) => page.locator(".notification-toast", { hasText: text });
export const lines = (page: Page) => page.locator(".editor-group-container.active .view-lines").last();

/** Chooses an entry of the open quick pick. */
export async function pick(page: Page, label: string) {
  await page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
}

async function palette(page: Page, text: string, label: string) {
  // A key that is pressed in a webview reaches the editor only later.
  await page.locator(".command-center-center").click();
  // A highlight shows that the list is filtered. Before that, a row's element may yet be given to another entry.
  const entry = page.locator(".quick-input-list .monaco-list-row:has(.highlight)", { hasText: label }).first();
  // The list changes only with the text, and in a new window it lacks the commands of extensions at first.
  await eventually(async () => {
    await page.locator(".quick-input-box input").fill(">");
    await page.locator(".quick-input-box input").fill(text);
    await entry.waitFor({ timeout: 5000 });
  });
  await entry.click();
}

export const run = (page: Page, command: string) => palette(page, ">" + command, command);

/** Waits for the focus, which a command gives to the sidebar only after it has returned. Keys that are typed meanwhile go astray. */
export const sidebarFocused = (page: Page) => page.waitForFunction("document.activeElement.matches('iframe.webview')");

export async function openFile(page: Page, name: string) {
  await palette(page, name, name);
  await page.locator(`.editor-group-container.active .monaco-editor.focused[data-uri$="${name}"]`).waitFor();
}

export async function trust(page: Page) {
  await page.locator(".statusbar").getByText("Restricted Mode").click({ timeout: patience });
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await statusItem(page).waitFor({ timeout: patience });
  await page
    .locator(".monaco-modal-editor-block")
    .getByRole("button", { name: /^Close/ })
    .first()
    .click();
}

/** Returns the frame of the page that matches a selector. */
export function app(page: Page, selector = ".in-sidebar"): Promise<Frame> {
  return eventually(async () => {
    for (const frame of page.frames()) if (await frame.locator(selector).count()) return frame;
    assert.fail("no page matches " + selector);
  });
}

/** Returns the servers that this editor has started: those with its scratch home. */
export function servers() {
  const found = readdirSync("/proc").flatMap((name) => {
    try {
      const read = (file: string) => readFileSync(`/proc/${name}/${file}`, "utf8").split("\0");
      const args = read("cmdline");
      if (!args[0]?.startsWith(home + "/") || args[1] !== "serve") return [];
      const password =
        read("environ")
          .find((each) => each.startsWith("KILO_SERVER_PASSWORD="))
          ?.split("=")[1] ?? "";
      const parent = Number(/PPid:\s*(\d+)/.exec(read("status").join())?.[1]);
      return [{ pid: Number(name), parent, args, password, folder: readlinkSync(`/proc/${name}/cwd`) }];
    } catch {
      return []; // no process, or one that has just ended
    }
  });
  // A server's child looks like it between fork and exec.
  return found.filter(({ parent }) => !found.some(({ pid }) => pid === parent));
}
