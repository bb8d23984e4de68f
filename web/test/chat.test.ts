import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { after, test } from "node:test";
import { audit, button, composer, follow, idle, link, open, read, say, sees, shoot, tabTo, write } from "./browser";

// The page reaches the server through a relay, so that a test can pull the plug.
const sockets = new Set<Socket>();
let plugged = true;
const relay = createServer((near) => {
  if (!plugged) return void near.destroy();
  const far = connect(Number(new URL(link).port), "127.0.0.1");
  for (const socket of [near, far]) sockets.add(socket.on("error", () => undefined));
  near.pipe(far).pipe(near);
}).listen(0, "127.0.0.1");
await once(relay, "listening");
function unplug() {
  plugged = false;
  for (const socket of sockets) socket.destroy();
}
after(() => {
  unplug();
  relay.close();
});

const page = await open(link.replace(/:\d+/, `:${(relay.address() as AddressInfo).port}`));
const conversation = page.getByRole("region", { name: "Conversation" });

test("signs in, and takes the ticket out of the address", async () => {
  await sees(page, "Sandboxed");
  assert.doesNotMatch(page.url(), /ticket/);
  await audit(page, "welcome");
});

test("completes a mention, and shows the turn's diff, code, to-dos and meters", async () => {
  await composer(page).pressSequentially("Use exponential backoff in @retry.j");
  await page.getByRole("option", { name: "@retry.js", selected: true }).waitFor();
  await audit(page, "mention");
  await page.keyboard.press("Tab");
  assert.equal(await composer(page).inputValue(), "Use exponential backoff in @retry.js ");
  await page.keyboard.press("Enter");
  await sees(conversation.locator("strong"), "doubles");
  await sees(conversation.locator(".patch .removed"), "return 100 * attempt;");
  await sees(conversation.locator(".hljs-comment"), "// 200");
  await sees(page, "To-dos 2/3");
  await sees(page, "24K / 200K");
  await sees(page.locator(".meters"), /\$0\.0[789]/);
  await idle(page);
  assert.match(read("retry.js"), /2 \*\* attempt/);
});

test("approvals survive a reload, and are answered by keyboard", async () => {
  await say(page, "Push it");
  await sees(page, "Permission needed: bash");
  await page.reload();
  await sees(page.getByRole("group", { name: "Permission needed" }), "git push origin main");
  await sees(conversation.locator(".hljs-comment"), "// 200");
  await page.setViewportSize({ width: 1200, height: 1000 });
  await shoot(page, "web");
  await audit(page, "approval");
  await composer(page).focus();
  await tabTo(page, button(page, "Reject"), "Shift+Tab");
  await page.keyboard.press("Enter");
  await idle(page);

  await say(page, "Touch a file");
  await button(page, "Allow once").click();
  await sees(conversation, "Touched it.");
  assert.equal(read("approved.txt"), "");
});

test("answers a question", async () => {
  await idle(page);
  await say(page, "Ask me");
  await button(page, "Answer").click();
  await sees(page, "Answer each question");
  await page.getByRole("radio", { name: "Full jitter" }).check();
  await audit(page, "question");
  await button(page, "Answer").click();
  await sees(conversation, "Jitter it is.");
});

test("steers, and resumes the events after a lost connection", async () => {
  await idle(page);
  await say(page, "Wait for me");
  await sees(conversation, /^waiting\s*$/);
  const steered = page.waitForResponse(/steer$/);
  await say(page, "keep it short");
  assert.equal(await (await steered).json(), true);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  unplug();
  await sees(page, "The connection to kilogo is lost");
  write("proceed", "");
  await page.waitForEvent("requestfailed", (request) => request.url().includes("/global/event"));
  plugged = true;
  await sees(conversation, "Steered while away.");
  await idle(page);
  assert.equal(await conversation.getByText("keep it short").count(), 1);
  assert(requests.some((url) => url.includes("/global/event?after=evt_")));
  assert(!requests.some((url) => /\/kilogo\/session\/\w+$/.test(url)), "it took a new snapshot instead");
});

test("formats a reply while it streams, and Escape stops it", async () => {
  await say(page, "Go on");
  await sees(conversation.locator("strong"), "long");
  await button(page, "Stop").waitFor();
  await composer(page).press("Escape");
  await idle(page);
});

test("sends a pasted image", async () => {
  await composer(page).evaluate(async (box) => {
    const canvas = new OffscreenCanvas(16, 16);
    canvas.getContext("2d")?.fillRect(0, 0, 8, 8);
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "shot.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await button(page, "Remove shot.png").waitFor();
  await say(page, "What is this?");
  await sees(conversation, "A small picture.");
  await conversation.getByRole("img", { name: "shot.png" }).waitFor();
});

test("refuses an attachment past the limit", async () => {
  await composer(page).evaluate((box) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array((20 << 20) + 1)], "large.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.getByText("large.png is over 20 MB").waitFor();
  await button(page, "Remove large.png").waitFor({ state: "detached" });
});

test("a subagent's approval and cost show in its parent", async () => {
  await idle(page);
  await say(page, "Delegate");
  await button(page, "Allow once").click();
  await sees(conversation, /^Delegated\./);
  await sees(page.locator(".meters"), /\$0\.[45]/);
  await conversation.getByText("Leave a mark").click();
  await follow(page, "Open the subagent's session");
  await sees(conversation, "The mark is there.");
  await follow(page, "Back to its parent");
  await sees(conversation, /^Delegated\./);
});

test("shows a provider's refusal", async () => {
  await idle(page);
  await say(page, "Once more");
  await sees(conversation.locator(".problem"), "The model has retired");
  await idle(page);
});

test("goes back to a checkpoint, minding the user's own edit, and redoes", async () => {
  const edited = read("retry.js").replace("30_000", "45_000");
  write("retry.js", edited);
  await button(page, "Checkpoints").click();
  const turns = page.getByLabel("Turn", { exact: true });
  await turns.waitFor();
  await turns.selectOption({ index: (await turns.locator("option").count()) - 1 });
  await sees(page.getByRole("dialog").locator(".added"), "const longest");
  await button(page, "Undo files and conversation").click();
  await sees(page, /Nothing was changed.*retry\.js/);
  assert.equal(read("retry.js"), edited);
  await audit(page, "checkpoints");
  await button(page, "Save a copy and overwrite").click();
  await conversation.getByText("Once more").waitFor({ state: "detached" });
  await sees(page, "Went back");
  assert.match(read("retry.js"), /100 \* attempt/);
  assert.match(await composer(page).inputValue(), /^Use exponential backoff/);
  await button(page, "Checkpoints").click();
  await button(page, "Redo").click();
  await sees(conversation, "Once more");
  assert.match(read("retry.js"), /2 \*\* attempt/);
});

test("renames, searches from the narrow drawer, and deletes", async () => {
  await button(page, "Rename").click();
  await page.getByLabel("Title").fill("Backoff");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Backoff", level: 1 }).waitFor();
  await follow(page, "New chat");
  await page.setViewportSize({ width: 320, height: 640 });
  await button(page, "Menu").click();
  await page.getByLabel("Search history").fill("nowhere");
  await sees(page, "Nothing matches.");
  await page.getByLabel("Search history").fill("jitter");
  await sees(page, "Backoff");
  await audit(page, "drawer", "narrow");
  await follow(page, "Backoff");
  await button(page, "Delete").click();
  await button(page, "Delete for good").click();
  await button(page, "Menu").click();
  await sees(page, "No sessions yet.");
});

test("a used link signs no other browser in", async () => {
  const other = await page.context().browser()?.newPage();
  assert(other);
  await other.goto(link);
  await sees(other, "This browser is not signed in");
});
