import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { Catalog } from "../src/api/types";
import { audit, button, follow, link, open, sees } from "./browser";

function translator(code: string) {
  const { messages } = JSON.parse(readFileSync(`../internal/i18n/catalog/${code}.json`, "utf8")) as Catalog;
  return (message: string) => messages[message] ?? assert.fail(`${code} lacks ${message}`);
}

const [de, ar] = [translator("de"), translator("ar")];
const page = await open(link, "de-AT");
const choose = (label: string, code: string) => page.getByRole("combobox", { name: label, exact: true }).selectOption(code);

/** Reloads the page, and returns how many catalogs it had fetched by the time that it shows text. */
async function fetchedUntil(text: string) {
  await page.reload();
  await sees(page, text);
  return page.evaluate(() => performance.getEntriesByType("resource").filter(({ name }) => name.includes("/kilogo/messages")).length);
}

test("follows the browser, and has room for long words", async () => {
  await sees(page, de("Sandboxed"));
  assert.equal(await fetchedUntil(de("Sandboxed")), 1);
  assert.equal(await page.locator("html").getAttribute("lang"), "de");
  await follow(page, de("Settings"));
  await follow(page, de("Sandboxing"));
  await sees(page, de("Writable paths"));
  await audit(page, "german");
});

test("the setting outranks the browser at once, and English fetches nothing", async () => {
  await follow(page, de("Language"));
  await choose(de("Language"), "en");
  await sees(page, "New chat");
  assert.equal(await fetchedUntil("A model made the translations."), 0);
});

test("Arabic mirrors the page but not its code, and governs the reply", async () => {
  await choose("Language", "ar");
  await follow(page, ar("New chat"));
  const box = page.getByRole("textbox", { name: ar("Message") });
  await box.fill("اجعل التأخير أسيًا");
  await box.press("Enter");
  await button(page, ar("Allow once")).waitFor();
  await audit(page, "arabic");
  await button(page, ar("Allow once")).click();
  await sees(page, "يتضاعف التأخير");
  assert(((await page.locator(".side").boundingBox())?.x ?? 0) > 600, "the sidebar is on the left");
  const directions = (selector: string) =>
    page.locator(selector).evaluateAll((all) => [...new Set(all.map((each) => getComputedStyle(each).direction))]);
  assert.deepEqual(await directions("code, pre, .patch"), ["ltr"]);
  assert.deepEqual(await directions("main, .markdown"), ["rtl"]);
});

test("a browser that is not signed in is told so in its language", async () => {
  await page.evaluate(() => localStorage.clear());
  await fetchedUntil(de("This browser is not signed in"));
});
