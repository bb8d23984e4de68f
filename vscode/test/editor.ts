// What every test in the editor needs. e2e/vscode starts code-server and sets the WEB_ variables.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Frame, Page } from "playwright-core";
import { home, link } from "../../web/test/browser";

/** Waits for what no event tells of, such as a file's content. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + 30_000; ;) {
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
  await kilogoIcon(page).waitFor({ timeout: 60_000 });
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
  await page.locator(".quick-input-box input").fill(text);
  await pick(page, label);
}

export const run = (page: Page, command: string) => palette(page, ">" + command, command);

export async function openFile(page: Page, name: string) {
  await palette(page, name, name);
  await page.locator(`.editor-group-container.active .monaco-editor.focused[data-uri$="${name}"]`).waitFor();
}

export async function trust(page: Page) {
  await page.locator(".statusbar").getByText("Restricted Mode").click();
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await statusItem(page).waitFor({ timeout: 60_000 });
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
  return readdirSync("/proc").flatMap((name) => {
    try {
      const read = (file: string) => readFileSync(`/proc/${name}/${file}`, "utf8").split("\0");
      const args = read("cmdline");
      if (!args[0]?.startsWith(home + "/") || args[1] !== "serve") return [];
      const password =
        read("environ")
          .find((each) => each.startsWith("KILO_SERVER_PASSWORD="))
          ?.split("=")[1] ?? "";
      const parent = Number(/PPid:\s*(\d+)/.exec(read("status").join())?.[1]);
      return [{ pid: Number(name), parent, args, password }];
    } catch {
      return []; // no process, or one that has just ended
    }
  });
}
