// Prints the medians, over several new windows, of the times to activate and to a sidebar that takes a message.
import assert from "node:assert/strict";
import { launch, project, sees } from "../../web/test/browser";
import { app, kilogoIcon, openWindow, run, statusItem, trust } from "./editor";

const rounds = 5;
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

const { browser, page } = await launch();
await page.addInitScript(`addEventListener("pointerdown", () => (window.clicked = Date.now()), true)`);
await openWindow(page, { folder: project });
await trust(page);

const [activation, sidebar]: [number[], number[]] = [[], []];
for (let round = 0; round < rounds; round++) {
  await run(page, "View: Close All Editors");
  await page
    .locator(".activitybar")
    .getByRole("tab", { name: /^Explorer/ })
    .click();
  await openWindow(page, { folder: project });
  await sees(statusItem(page), "Sandboxed");

  await run(page, "Developer: Show Running Extensions");
  const told = await page.locator(".monaco-list-row", { hasText: "kilogo" }).locator(".activation-time").innerText();
  activation.push(Number(/(\d+)\s*ms/.exec(told)?.[1]));

  await kilogoIcon(page).click();
  // The message box, with a model that only the server can have named.
  await app(page, ".composer option:has-text('fake/model')");
  sidebar.push(Date.now() - (await page.evaluate<number>("clicked")));
}
await browser.close();
assert([...activation, ...sidebar].every((time) => time >= 0));
console.log(JSON.stringify({ "activation-ms": median(activation), "sidebar-ms": median(sidebar), "first-sidebar-ms": sidebar[0] }));
