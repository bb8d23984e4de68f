import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import type { Frame } from "playwright-core";
import { button, composer, follow, home, idle, launch, project, read, say, sees, shoot } from "../../web/test/browser";
import {
  app,
  eventually,
  kilogoIcon,
  lines,
  openFile,
  openWindow,
  openWorkspace,
  pick,
  run,
  servers,
  sidebarFocused,
  statusItem,
  toast,
  trust,
} from "./editor";

const { browser, page } = await launch();
const faults: string[] = [];
page.on("console", (message) => {
  if (message.text().includes("Content Security Policy") && message.location().url.includes("kilogo")) faults.push(message.text());
});
after(() => browser.close());

let failed = false;

/** Adds a step to the one story that this file tells. After a failure, the rest would only wait in vain. */
function step(name: string, act: () => Promise<void>) {
  // Some calls to the browser have no time limit of their own.
  test(name, { timeout: 180_000 }, async (context) => {
    if (failed) {
      context.skip();
      return;
    }
    failed = true;
    await act().finally(() => shoot(page, "after " + name.slice(0, 30)));
    assert.deepEqual(faults, []);
    failed = false;
  });
}

const base = dirname(project);
let chat: Frame;

const lens = (name: string) => page.locator(".codelens-decoration a:visible", { hasText: new RegExp(name + "$") });
const titleButton = (name: string) => page.locator(".editor-actions").getByRole("button", { name });
const tab = (name: string) => page.locator(".tabs-container .tab", { hasText: name });
const holds = (name: string, pattern: RegExp) => eventually(() => assert.match(read(name), pattern));

async function runInSidebar(command: string) {
  await run(page, command);
  await sidebarFocused(page);
}

async function ask(text: string, answer: string) {
  await say(chat, text);
  await sees(chat, answer);
  await idle(chat);
}

/** Returns the button of the first hunk. The editor keeps them in no order. */
async function topmost(name: string, of: number) {
  await eventually(async () => assert.equal(await lens(name).count(), of));
  const tops = await lens(name).evaluateAll((all) => all.map((each) => each.getBoundingClientRect().top));
  return lens(name).nth(tops.indexOf(Math.min(...tops)));
}

async function selectLines(name: string, first: number, count: number) {
  // The sidebar can take the focus late, and then gets the keys.
  await eventually(async () => {
    await openFile(page, name);
    await page.keyboard.press("Control+Home");
    for (let line = 1; line < first + count; line++) await page.keyboard.press(line < first ? "ArrowDown" : "Shift+ArrowDown");
    const shown = page.locator(".statusbar").getByText(`Ln ${first + count}, Col 1 (`);
    await shown.waitFor({ timeout: 3000 });
  });
}

step("nothing starts until the workspace is trusted", async () => {
  await openWindow(page, { folder: project });
  await kilogoIcon(page).click();
  await sees(page, "kilogo starts only in a trusted workspace.");
  await run(page, "kilogo: New chat");
  await toast(page, "only in a trusted workspace").waitFor();
  assert.deepEqual(servers(), []);
  await trust(page);
  await sees(statusItem(page), "Sandboxed");
  // The editor may destroy the sidebar with the trust dialog, and the extension then makes it anew.
  await app(page);
});

step("the migration is offered, and runs", async () => {
  await button(toast(page, "Import your Kilo sessions"), "Import from Kilo").click();
  await sees(page.locator(".xterm-rows"), /Kilo 5's storage/);
  await run(page, "Notifications: Clear All Notifications");
  await run(page, "Terminal: Kill All Terminals");
});

step("a task from the sidebar, with the selection", async () => {
  await selectLines("retry.py", 1, 2);
  await runInSidebar("kilogo: New chat");
  chat = await app(page);
  await button(chat, "retry.py:1-2").waitFor();
  await ask("Make the delay exponential", "stops at 30 seconds");
  assert.match(read("retry.py"), /2\*\*attempt[^]*return 8/);
  await sees(statusItem(page), /Sandboxed · \$0\.\d*[1-9]/);
});

step("a file is accepted, a hunk rejected, and that undone", async () => {
  await sees(chat, "Changed files: 2");
  await button(chat, "Review").click();
  await pick(page, "CHANGES.md");
  await titleButton("Accept file").click();
  await tab("retry.py (changed by kilogo)").waitFor();
  await sees(chat, "Changed files: 1");
  const reject = await topmost("Reject", 2);
  await shoot(page, "review-light");
  await reject.click();
  await holds("retry.py", /return 100 \* attempt[^]*return 8/);
  await topmost("Reject", 1);
  await titleButton("Undo the last review decision").click();
  await holds("retry.py", /2\*\*attempt[^]*return 8/);
  await (await topmost("Accept", 2)).click();
  await (await topmost("Reject", 1)).click();
  await holds("retry.py", /2\*\*attempt[^]*return 3/);
  await tab("changed by kilogo").waitFor({ state: "detached" });
  assert.equal(read("CHANGES.md"), "The delay doubles.\n");
});

step("part of a proposed edit is approved", async () => {
  await run(page, "Preferences: Toggle between Light/Dark Themes");
  await chat.locator("html[style*='color-scheme: dark']").waitFor();
  await say(chat, "Raise the limits");
  await tab("limits.py (proposed)").waitFor();
  await (await topmost("Reject", 2)).click();
  await topmost("Reject", 1);
  await chat.getByRole("button", { name: "Allow once", disabled: true }).waitFor();
  await shoot(page, "proposal-dark");
  assert.match(read("limits.py"), /LOW = 1[^]*HIGH = 10/);
  await titleButton("Accept file").click();
  await sees(chat, "Raised what you allowed.");
  assert.match(read("limits.py"), /LOW = 1[^]*HIGH = 99/);
  await tab("(proposed)").waitFor({ state: "detached" });
  await idle(chat);
});

step("a turn is undone", async () => {
  await ask("Leave a file", "Left a scratch file.");
  assert(existsSync(join(project, "scratch.txt")));
  await button(chat, "Checkpoints").click();
  await button(chat, "Undo files and conversation").click();
  await chat.getByText("Left a scratch file.").waitFor({ state: "detached" });
  assert(!existsSync(join(project, "scratch.txt")));
});

step("an unsaved buffer is kept, also after a crash of the server", async () => {
  await openFile(page, "notes.txt");
  await page.keyboard.type("mine ");
  await page.locator(".tab.dirty").waitFor();
  await ask("Edit the notes", "Save it first.");

  const [crashed] = servers();
  assert(crashed);
  process.kill(crashed.pid, "SIGKILL");
  await toast(page, "stopped unexpectedly").waitFor();
  await ask("Try again", "Still unsaved.");
  await sees(chat, "stops at 30 seconds");
  assert.notEqual(servers()[0]?.password, crashed.password);
  assert.equal(read("notes.txt"), "first\n");
  // It keeps the size, so the editor sees no conflict, and only kilogo's warning tells.
  await ask("Use the shell", "Wrote under it.");
  await sees(chat, "notes.txt changed on disk while you have unsaved changes");
  await sees(lines(page), "mine first");
  await run(page, "File: Save All Files");
  await holds("notes.txt", /^mine first/);
  await run(page, "Notifications: Clear All Notifications");
});

step("a writable path is added in the settings, and used", async () => {
  await runInSidebar("kilogo: Settings");
  await follow(chat, "Sandboxing");
  await chat.getByLabel("Writable paths").first().fill(join(base, "datasets"));
  await page.keyboard.press("Enter");
  await sees(chat, "Saved to");
  await shoot(page, "settings-dark");
  await button(chat, "Menu").click();
  await follow(chat, "Make the delay exponential");
  await ask("Write the data", "Wrote the data.");
  assert.equal(read("../datasets/out.csv"), "rows\n");
});

step("@problems and @terminal", async () => {
  await openFile(page, "broken.json");
  await page.locator(".squiggly-error").waitFor();
  await run(page, "Terminal: Create New Terminal");
  await page.locator(".terminal-command-decoration").first().waitFor();
  await page.keyboard.type("echo printed-$((6*7))\n");
  await page.locator(".terminal-command-decoration.codicon-terminal-decoration-success").waitFor();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText("copied earlier"));
  await ask("See @problems and @terminal now", "Seen both.");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "copied earlier");
  await run(page, "Terminal: Kill All Terminals");
});

step("code actions, a diagram and an enhanced prompt", async () => {
  await openFile(page, "broken.json");
  await page.keyboard.press("F8");
  await page.locator(".marker-widget").waitFor();
  await page.keyboard.press("Control+.");
  await page.locator(".action-widget .focused", { hasText: "Fix with kilogo" }).waitFor();
  await page.keyboard.press("Enter");
  await sidebarFocused(page);
  await sees(chat, "The value is missing.");
  await idle(chat);

  await selectLines("retry.py", 6, 2);
  await runInSidebar("kilogo: Explain with kilogo");
  await sees(chat, "Explain retry.py:6-7");
  await chat.getByAltText("Diagram").waitFor();
  await idle(chat);

  await selectLines("retry.py", 1, 1);
  await runInSidebar("kilogo: Add to chat");
  await sees(chat.locator(".attached"), "retry.py:1");
  await button(chat, "retry.py:1").click();
  await chat.locator(".focus-chip[aria-pressed=false]").waitFor();
  await composer(chat).fill("quicker");
  await button(chat, "Enhance prompt").click();
  await button(chat, "Restore my wording").waitFor();
  await shoot(page, "composer-dark");
  await composer(chat).press("Enter");
  await sees(chat, "Got the excerpt.");
});

step("a completion is accepted", async () => {
  await run(page, "kilogo: Choose the autocomplete model");
  await pick(page, "mistral/codestral-latest");
  await holds(join("../home/.config/kilogo/kilogo.json"), /"autocomplete"/);
  await openFile(page, ".env");
  await openFile(page, "retry.py");
  await page.keyboard.press("Control+End");
  await page.keyboard.type("def jitter(limit):");
  await page.locator(".ghost-text-decoration, .ghost-text").first().waitFor();
  await shoot(page, "completion-dark");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Control+s");
  await holds("retry.py", /def jitter\(limit\): return limit \/ 2/);
});

step("a commit message is written", async () => {
  await page
    .locator(".activitybar")
    .getByRole("tab", { name: /^Source Control/ })
    .click();
  await page.locator(".scm-input").first().hover();
  await page.getByRole("button", { name: "Write a commit message" }).first().click();
  const input = page.locator(".scm-input");
  await sees(input, "Make the delay exponential");
  await input.first().click();
  await page.keyboard.press("Control+Home");
  await page.keyboard.type("Mine: ");
  await page.getByRole("button", { name: "Write a commit message" }).first().click();
  await sees(input, "Double the delay");
  assert.match(await input.first().innerText(), /^\s*Mine:\s+Double\sthe\sdelay\s*$/);
});

step("a tab, the browser panel and the Agent Manager", async () => {
  await run(page, "kilogo: Open in a tab");
  await sees(await app(page, ".in-tab"), "Got the excerpt.");
  await shoot(page, "tab-dark");
  await run(page, "kilogo: Browser");
  await sees(await app(page, ".in-panel .browser"), "has not used the browser");
  await run(page, "View: Close All Editors");
  await run(page, "kilogo: Agent Manager");
  await (await app(page, ".in-panel")).getByRole("heading", { name: "Agent Manager" }).waitFor();
});

step("a panel comes back after a reload, and the old server ends", async () => {
  const [old] = servers();
  await Promise.all([page.waitForEvent("load"), run(page, "Developer: Reload Window")]);
  await sees(await app(page, ".in-panel"), "Run several agents at once");
  await eventually(() =>
    assert.deepEqual(
      servers().map(({ pid }) => pid === old?.pid),
      [false],
    ),
  );
});

step("the password is in no argument, page or log", async () => {
  const [server] = servers();
  assert(server && server.password.length > 40);
  const logs = join(home, ".local/share/code-server/logs");
  const files = readdirSync(logs, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".log"));
  const logged = files.map((name) => readFileSync(join(logs, name), "utf8")).join();
  assert(logged.includes(`is process ${server.pid}`));
  const pages = await Promise.all(page.frames().map(async (frame) => frame.url() + (await frame.content())));
  for (const secret of [server.password, btoa("kilo:" + server.password)])
    assert(![...server.args, logged, ...pages].join().includes(secret));
});

step("a server that cannot start says why, and comes back once that is mended", async () => {
  const settings = join(home, ".local/share/code-server/Machine/settings.json");
  writeFileSync(settings, JSON.stringify({ "kilogo.path": "bin/kilogo" }));
  await toast(page, "kilogo cannot start: The setting kilogo.path must be an absolute path.").waitFor();
  assert.deepEqual(servers(), []);
  writeFileSync(settings, "{}");
  await sees(statusItem(page), "Sandboxed");
  assert.equal(servers().length, 1);
});

step("each folder of a workspace has a server, which ends with the editor", async () => {
  await openWorkspace(page, join(base, "both.code-workspace"), "second");
  await trust(page);
  await run(page, "kilogo: Switch folder");
  await pick(page, "second");
  await run(page, "kilogo: New chat");
  chat = await app(page);
  await sees(chat, join(base, "second"));
  await ask("Where are you?", "In the second folder.");
  await run(page, "kilogo: Settings");
  await follow(chat, "Language");
  await chat.getByRole("combobox").selectOption("ar");
  await chat.locator("html[dir=rtl]").waitFor();

  const host = servers().find(({ folder }) => folder === join(base, "second"))?.parent;
  assert(host);
  const running = servers().filter(({ parent }) => parent === host);
  assert.deepEqual(running.map(({ folder }) => folder).toSorted(), [project, join(base, "second")]);
  await page.context().setOffline(true);
  process.kill(host, "SIGKILL");
  await eventually(() => assert(!servers().some(({ pid }) => running.some((each) => each.pid === pid))));
});
