import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, button, follow, open, read, sees } from "./browser";

const page = await open();
const dialog = page.getByRole("dialog");
const card = (name: string) => page.getByRole("article", { name });
const reaches = (name: string, state: string) => sees(card(name).locator(".badge"), state);

async function start(name: string, task: string) {
  await button(page, "New agent").click();
  await dialog.getByLabel("Task").fill(task);
  await dialog.getByLabel("Name").fill(name);
  await button(dialog, "Start").click();
}

async function merge(name: string) {
  await button(card(name), "Review").click();
  await button(dialog, "Merge into my branch").click();
}

test("shows each agent's state, cost, changes and pending approval", async () => {
  await follow(page, "Agent Manager");
  await start("double", "Double the base delay between retries");
  await reaches("double", "done");
  await sees(card("double"), "1 file +1 −1");
  await sees(card("double"), /\$0\.0[3-9]/);
  await start("triple", "Triple the base delay between retries");
  await reaches("triple", "done");
  await start("notes", "Start a file for the release notes");
  await reaches("notes", "waiting");
  await sees(card("notes"), "touch NOTES.md");
  await audit(page, "board");
  await button(card("notes"), "Allow once").click();
  await reaches("notes", "done");
  assert.match(read("retry.js"), /100 \* attempt/);
});

test("a name in use is refused, and the task is kept", async () => {
  await start("double", "Again");
  await dialog.getByRole("alert").waitFor();
  assert.equal(await dialog.getByLabel("Task").inputValue(), "Again");
  await audit(page, "new-agent");
  await page.keyboard.press("Escape");
});

test("merges, and has the agent resolve a conflict", async () => {
  await merge("double");
  await reaches("double", "merged");
  assert.match(read("retry.js"), /200 \* attempt/);
  await merge("triple");
  await sees(dialog, "conflicts in retry.js");
  assert.match(read("retry.js"), /200 \* attempt/);
  await audit(page, "review");
  await page.keyboard.press("Escape");
  await button(card("triple"), "Ask it to resolve").click();
  await reaches("triple", "done");
  await merge("triple");
  await reaches("triple", "merged");
  assert.match(read("retry.js"), /600 \* attempt/);
});

test("asks again before unmerged work is discarded", async () => {
  await button(card("notes"), "Discard").click();
  await button(dialog, "Remove the worktree").click();
  await button(dialog, "Discard the unmerged work").click();
  await card("notes").waitFor({ state: "detached" });
});

test("opens an agent's conversation", async () => {
  await follow(card("triple"), "triple");
  await sees(page, "Resolved.");
});
