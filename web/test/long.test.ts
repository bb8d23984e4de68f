import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, open, sees } from "./browser";

const page = await open();
const conversation = page.getByRole("region", { name: "Conversation" });
const settle = () =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 6; frame++) await new Promise(requestAnimationFrame);
  });

test("a session of 5,000 messages opens at its end, with few of them as nodes", async () => {
  await follow(page, "Long session");
  await sees(conversation, "Reply 4999");
  await conversation.locator(".hljs-keyword").first().waitFor();
  await settle();
  assert((await conversation.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)) < 8);
  assert((await page.locator(".request, .reply").count()) < 60);
});

test("what is on the screen holds still while earlier messages appear", async () => {
  for (let step = 0; step < 8; step++) {
    const top = await conversation.evaluateHandle((box) =>
      [...box.querySelectorAll(".request")].find((each) => each.getBoundingClientRect().top > 0),
    );
    const position = () => top.evaluate((element) => element?.getBoundingClientRect().top ?? NaN);
    const before = await position();
    await conversation.evaluate((box) => box.scrollBy(0, -400));
    await settle();
    const moved = (await position()) - before;
    assert(Math.abs(moved - 400) < 2, `it moved by ${moved} px`);
  }
});

test("the keyboard reaches the start, and a button leads back", async () => {
  await conversation.press("Home");
  await sees(conversation, "Request 0:");
  await page.getByRole("button", { name: "Go to the latest message" }).click();
  await sees(conversation, "Reply 4999");
});
