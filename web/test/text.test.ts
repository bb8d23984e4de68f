import assert from "node:assert/strict";
import { test } from "node:test";
import { Lexer } from "../src/markdown/lexer";
import { audit, composer, follow, idle, link, open, say, sees, shoot } from "./browser";

const page = await open();
const reply = page.locator(".reply");
const drawn = () => page.waitForFunction(() => document.querySelector<HTMLImageElement>(".diagram img")?.naturalWidth);
const scripts = () => page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));

test("loads Mermaid and KaTeX only when a reply needs them", async () => {
  await sees(page, "Sandboxed");
  assert.doesNotMatch((await scripts()).join(), /katex|diagram|highlight/);
  await say(page, "Explain the plan");
  await reply.locator("math[display=block]").waitFor();
  await drawn();
  await idle(page);
  assert.match((await scripts()).join(), /katex/);
  assert.equal(await reply.locator("math").count(), 2);
  await sees(reply, "It costs $5 or $10");
  await sees(reply, "Fish & chips.");
  await reply.getByRole("cell", { name: "400 ms" }).waitFor();
  assert.equal(await reply.getByRole("checkbox", { checked: true }).count(), 1);
  await audit(page, "markdown");

  await page.getByLabel("Theme").selectOption("dark");
  await page.reload();
  await page.locator("html[style*=dark]").waitFor();
  await drawn();
  await shoot(page, "markdown-wide-dark");
});

test("markup stays text, and no image is fetched", async () => {
  const fetched: string[] = [];
  page.on("response", (response) => response.url().includes("/leak") && fetched.push(response.url()));
  await follow(page, "New chat");
  await say(page, "<i>mine</i>");
  await sees(page.locator(".bubble"), "<i>mine</i>");
  await sees(reply, '<b id="raw">bold</b> <img src="/leak/html">');
  await sees(reply, "This diagram cannot be drawn");
  await sees(reply, "\\frac{1");
  await drawn();
  await shoot(page, "markup");
  assert.deepEqual(await reply.getByRole("link").allTextContents(), ["Image: chart"]);
  assert.equal(await page.locator("#raw, .reply img:not([src^='data:'])").count(), 0);
  assert.deepEqual(fetched, []);
});

test("suggests commands, and runs the user's own shell line", async () => {
  await idle(page);
  await composer(page).fill("/rev");
  await page.getByRole("option", { name: "/review" }).waitFor();
  await say(page, "!echo $((6 * 7))");
  await page.locator("summary", { hasText: "echo" }).click();
  await sees(page.locator(".output"), /^42/);
});

test("Markdown that arrives bit by bit is read as if it had come whole", () => {
  const text = "# A\n\n- one\n\n- two\n  more\n\nText\n===\n\n```js\na\n\nb\n```\n\n$$\nx\n$$\n\n| a |\n| - |\n| 1 |\n\n> q\n\n1. end\r\n";
  const lexer = new Lexer();
  for (let length = 1; length <= text.length; length++) {
    assert.deepEqual(lexer.read(text.slice(0, length), true), new Lexer().read(text.slice(0, length), false));
  }
});

test("a huge paragraph is kept whole, without formatting", () => {
  const text = "**a* ".repeat(20_000);
  assert.deepEqual(new Lexer().read(text, false), [{ type: "paragraph", raw: text, text, tokens: [{ type: "escape", raw: text, text }] }]);
});

test("the page's policy refuses HTML from a string, and the diagram frame cannot read the credential", async () => {
  await assert.rejects(page.frames()[1]?.evaluate("localStorage.length") ?? Promise.resolve(), /sandboxed/);
  const fresh = await page.context().browser()?.newPage();
  assert(fresh);
  await fresh.goto(new URL(link).origin);
  await assert.rejects(fresh.evaluate("document.body.innerHTML = 'x'"), /TrustedHTML/);
});
