// What every browser test needs. e2e/web starts the server and sets the WEB_ variables.
import axe from "axe-core";
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { chromium, type Frame, type Locator, type Page } from "playwright-core";

function variable(name: string): string {
  const value = process.env[name];
  assert(value, `${name} is not set; run these tests with: go test -tags e2e ./e2e/web`);
  return value;
}

export const link = variable("WEB_LINK");
export const home = variable("WEB_HOME");
export const project = variable("WEB_PROJECT");
export const read = (name: string) => readFileSync(join(project, name), "utf8");
export const write = (name: string, content: string) => writeFileSync(join(project, name), content);

/** A WAV file to stand in for it. */
const microphone = process.env.WEB_MICROPHONE;

const wide = { width: 1200, height: 820 };
const sidebar = { width: 320, height: 640 };

export async function launch(locale = "en-US") {
  const browser = await chromium.launch({
    executablePath: variable("WEB_CHROMIUM"),
    args: [
      ...[
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
      ...(microphone ? ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream", "--disable-audio-output"] : []),
      ...(microphone ? [`--use-file-for-fake-audio-capture=${microphone}%noloop`] : []),
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  const page = await browser.newPage({ viewport: wide, locale, reducedMotion: "reduce" });
  page.setDefaultTimeout(20_000);
  return { browser, page };
}

/** Opens the app for a file's tests. An uncaught error or a breach of the page's policy fails the test. */
export async function open(address = link, locale?: string): Promise<Page> {
  const { browser, page } = await launch(locale);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (/Content Security Policy|Trusted/.test(message.text()) && !message.location().url.includes("diagram")) faults.push(message.text());
  });
  afterEach(async (context) => {
    await shoot(page, "after " + context.name.slice(0, 30));
    assert.deepEqual(faults.splice(0), []);
  });
  after(() => browser.close());
  await page.goto(address);
  return page;
}

type Within = Page | Frame | Locator;

export const button = (within: Within, name: string) => within.getByRole("button", { name, exact: true });
export const follow = (within: Within, name: string) => within.getByRole("link", { name }).first().click();
export const sees = (within: Within, text: string | RegExp) => within.getByText(text).first().waitFor();
export const idle = (page: Within) => page.getByText("The agent is idle.").waitFor({ state: "attached" });
export const composer = (page: Within) => page.getByRole("textbox", { name: "Message" });

export async function say(page: Within, text: string) {
  await composer(page).fill(text);
  await composer(page).press("Enter");
}

/** Presses Tab until target has the focus. */
export async function tabTo(page: Page, target: Locator, key = "Tab") {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    assert(presses < 60, "the keyboard does not reach it");
    await page.keyboard.press(key);
  }
}

/** Saves a screenshot, if WEB_SHOTS names a folder for them. */
export async function shoot(page: Page, name: string) {
  if (process.env.WEB_SHOTS) await page.screenshot({ path: join(process.env.WEB_SHOTS, name + ".png") });
}

const looks = [
  ["light", wide],
  ["dark", sidebar],
] as const;

/** Runs all of axe's rules on the page as it is, light and wide and then dark and 320 px. */
export async function audit(page: Page, name: string, only?: "narrow") {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [colorScheme, size] of looks) {
    const viewport = only ? sidebar : size;
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[style*=${colorScheme}]`).waitFor();
    await page.locator(".side").waitFor({ state: viewport === wide ? "attached" : "detached" });
    const { violations } = await page.evaluate<axe.AxeResults>(
      "axe.run({ resultTypes: ['violations'], iframes: false, preload: false, rules: { 'target-size': { enabled: true } } })",
    );
    await shoot(page, `${name}-${colorScheme}`);
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`));
    assert.deepEqual(found, [], `${name}, ${colorScheme}`);
    const tooWide = await page
      .locator("html, .page, .transcript, .dialog-body")
      .evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.getAttribute("class")));
    assert.deepEqual(tooWide, [], `${name} scrolls sideways at ${viewport.width} px`);
  }
  await page.emulateMedia({ colorScheme: "light" });
  if (!only) await page.setViewportSize(wide);
}
