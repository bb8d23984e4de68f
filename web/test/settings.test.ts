import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { audit, button, composer, follow, home, idle, open, project, say, sees, tabTo, write } from "./browser";

const page = await open();
const ownFile = join(home, ".config/kilogo/kilogo.json");
const kiloFile = join(home, ".config/kilo/kilo.json");
const kiloBefore = readFileSync(kiloFile, "utf8");
const saved = () =>
  JSON.parse(
    readFileSync(ownFile, "utf8")
      .replace(/^\s*\/\/.*$/gm, "")
      .replace(/,(\s*[}\]])/g, "$1"),
  ) as Record<string, unknown>;
const field = (label: string) => page.getByLabel(label, { exact: true });
const tab = (name: string) => follow(page.getByRole("navigation", { name: "Settings" }), name);

async function saving(act: () => Promise<unknown>) {
  const reply = page.waitForResponse((response) => response.request().method() === "PUT");
  await act();
  return (await reply).ok();
}

async function add(label: string, text: string) {
  await field(label).fill(text);
  return saving(() => field(label).press("Enter"));
}

const description = (label: string) =>
  field(label).evaluate((control) =>
    (control.getAttribute("aria-describedby") ?? "")
      .split(" ")
      .map((id) => document.getElementById(id)?.textContent)
      .join(" "),
  );

test("Sandboxing shows the session's log", async () => {
  mkdirSync(join(home, "shared-notes"));
  await say(page, "Keep notes");
  await sees(page, "Your approval is needed");
  await button(page, "Allow once").click();
  await sees(page, "Granted.");
  await idle(page);
  await follow(page, "Sandboxed");
  await sees(page.getByRole("list", { name: "Sandbox log" }), "shared-notes");
});

test("Sandboxing validates, describes its fields, and saves to the user's own file alone", async () => {
  const longPath = join(home, "projects/a-folder-with-a-rather-long-name/datasets");
  mkdirSync(longPath, { recursive: true });
  assert(await add("Writable paths", longPath));
  await button(page, `Remove ${longPath}`).waitFor();
  assert(((await field("Writable paths").boundingBox())?.width ?? 0) > 600);
  assert(await add("Allowed hosts", "git.example.org"));
  await button(page, "Remove git.example.org").waitFor();
  assert(!(await add("Allowed hosts", "not a host")));
  await page.locator("[aria-invalid=true]").waitFor();
  assert.equal(await field("Allowed hosts").inputValue(), "not a host");
  assert.match(await description("Allowed hosts"), /^Reached without asking.*PORT\. \S/);
  for (const label of ["Run agents in the sandbox", "Network mode", "Writable paths"]) assert.match(await description(label), /command/);
  await audit(page, "sandboxing");

  assert(await saving(() => field("Network mode").selectOption("deny")));
  await tabTo(page, page.getByRole("switch"), "Shift+Tab");
  await page.keyboard.press("Space");
  await sees(page, "With no sandbox");
  assert.deepEqual(saved().sandbox, { writable_paths: [longPath], allowed_hosts: ["git.example.org"], network: "deny", enabled: false });
  await page.keyboard.press("Space");
  await page.getByRole("switch", { checked: true }).waitFor();
  assert(await saving(() => button(page, `Remove ${longPath}`).click()));
  assert.deepEqual(saved().sandbox, { writable_paths: [], allowed_hosts: ["git.example.org"], network: "deny", enabled: true });

  assert.match(readFileSync(ownFile, "utf8"), /Kept by the settings pages/);
  assert.equal(readFileSync(kiloFile, "utf8"), kiloBefore);
  assert(!existsSync(join(project, "kilo.json")));
});

test("a permission rule is added without loosening the one for the whole tool", async () => {
  write("../home/.config/kilogo/kilogo.json", '{"permission": {"edit": "deny"}}');
  await page.reload();
  await tab("Permissions");
  await field("Tool").fill("edit");
  await field("Pattern").fill("*.md");
  await field("Action").selectOption("allow");
  await button(page, "Add a rule").click();
  await button(page, "Remove edit *.md").waitFor();
  assert.deepEqual(saved().permission, { edit: { "*": "deny", "*.md": "allow" } });
  await audit(page, "permissions");
  assert(await saving(() => button(page, "Remove edit *.md").click()));
  assert.deepEqual(saved().permission, { edit: { "*": "deny" } });
});

test("a provider's key is stored, and never shown", async () => {
  await tab("Providers");
  await sees(page, "connected");
  await audit(page, "providers");
  await field("Provider name").fill("lab");
  await field("Model name").fill("tiny");
  await field("Base URL").fill(/"baseURL": "(.*?)"/.exec(kiloBefore)?.[1] ?? "");
  await button(page, "Add a server").click();
  await button(page, "Sign in to lab").click();
  await field("API key").fill("sk-dummy-51c7e0");
  await button(page, "Save the key").click();
  const row = page.getByRole("listitem").filter({ has: button(page, "Sign in to lab") });
  await sees(row, /auth\.json/);
  assert.doesNotMatch(await page.content(), /sk-dummy/);
  await button(page, "Sign out of lab").click();
  await row.getByText(/auth\.json/).waitFor({ state: "detached" });
});

test("models, agents, MCP servers and rules are saved", async () => {
  await tab("Models");
  assert(await saving(() => field("Subagent model").selectOption("fake/model")));
  await audit(page, "models");

  await tab("Agents");
  await button(page, "Add an agent").click();
  await field("Name").fill("reviewer");
  await field("Prompt").fill("Review only.");
  await button(page, "Save").click();
  await button(page, "Edit reviewer").waitFor();
  await audit(page, "agents");

  await tab("MCP");
  await field("Name").fill("broken");
  await field("URL or program").fill("false");
  await button(page, "Add a server").click();
  await sees(page.locator(".badge"), "failed");
  await sees(page.getByRole("status"), "the MCP server broken is not available"); // it stays, and must cover no tab
  await audit(page, "mcp");

  await tab("Rules and skills");
  await sees(page, "Cut a release");
  await sees(page, "For the plan agent");
  assert(await add("Instruction files", "docs/*.md"));
  await audit(page, "rules");

  const { subagent_model, agent, mcp, instructions } = saved();
  assert.deepEqual(
    [subagent_model, agent, mcp, instructions],
    ["fake/model", { reviewer: { prompt: "Review only." } }, { broken: { type: "local", command: ["false"] } }, ["docs/*.md"]],
  );
});

test("a request that cannot start goes back into the composer", async () => {
  write("../home/.config/kilogo/kilogo.json", '{"model": "missing/model"}');
  await follow(page, "New chat");
  await say(page, "Do not lose this");
  await sees(page.locator(".problem"), "missing");
  assert.equal(await composer(page).inputValue(), "Do not lose this");
});

test("a project's settings are reviewed before they are trusted", async () => {
  write("kilo.json", '{"shell": "/bin/sh"}');
  await follow(page, "New chat");
  await button(page, "Review").click();
  await sees(page.getByRole("dialog"), "/bin/sh");
  await button(page, "Trust these settings").click();
  await button(page, "Review").waitFor({ state: "detached" });
});
