import { test } from "node:test";
import { audit, button, follow, open, say, sees } from "./browser";

const page = await open();
const shows = (selector: string, width: number) =>
  page.waitForFunction(([css, want]) => document.querySelector<HTMLImageElement>(css)?.naturalWidth === want, [selector, width] as const);

test("follows the agent's browser as it works, and keeps each step", async () => {
  await sees(page, "Sandboxed");
  await say(page, "Why does the cart stay empty?");
  await button(page, "Browser").click();
  await page.locator("[aria-current=step]", { hasText: "screenshot" }).waitFor({ timeout: 60_000 });
  await shows(".browser-window img[src^='data:image/png']", 600);
  await sees(page.locator("figcaption"), /^file:.*shop\.html$/);

  await page.getByRole("button", { name: "click e1 Errors: 1" }).click();
  await shows(".browser-window img", 1280);
  await sees(page, "crat is not defined");
  await audit(page, "browser panel");

  await page.reload();
  await page.getByRole("button", { name: "click Failed" }).click();
  await sees(page, "the page shows no element e9");
  await shows(".browser-window img", 1280);
});

test("shows a screenshot in its card", async () => {
  await follow(page, "Back to the chat");
  await shows(".fold .attachment", 600);
  await page.getByText("click e1").click();
  await shows(".fold .attachment", 1280);
  await audit(page, "browser cards");
});
