import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, button, composer, idle, open, sees, shoot } from "./browser";

const page = await open();
const route = "**/kilo/audio/transcriptions";
let uploads = 0;
page.on("request", (request) => (uploads += Number(request.url().includes("/audio/"))));

// Keeps the microphone's stream, and notes when its sound has been followed by a second of silence.
await page.evaluate(`{
  const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    window.microphone = await ask(wanted);
    window.said = false;
    const context = new AudioContext(), meter = context.createAnalyser(), samples = new Float32Array(2048);
    context.createMediaStreamSource(microphone).connect(meter);
    let loud = Infinity;
    const timer = setInterval(() => {
      meter.getFloatTimeDomainData(samples);
      if (samples.some((sample) => sample > 0.05)) loud = context.currentTime;
      window.said = context.currentTime > Math.max(loud + 1, 4);
      if (!microphone.active) clearInterval(timer);
    }, 20);
    return microphone;
  };
}`);
const until = async (condition: string) => {
  const deadline = Date.now() + 60_000;
  while (!(await page.evaluate(condition))) {
    assert(Date.now() < deadline, condition);
    await page.waitForTimeout(50);
  }
};

test("a discarded recording goes nowhere, and frees the microphone", async () => {
  await sees(page, "Sandboxed");
  await button(page, "Dictate").click();
  await button(page, "Finish dictating").waitFor();
  await audit(page, "listening");
  await button(page, "Discard").click();
  await until("!microphone.active");
  assert.equal(uploads, 0);
});

test("speech lands in the composer, also after a failure, and is not sent", async () => {
  await composer(page).fill("Now:");
  await page.route(route, (request) => request.fulfill({ status: 400, json: { data: { message: "still loading" } } }), { times: 1 });
  await button(page, "Dictate").click();
  await button(page, "Finish dictating").waitFor();
  await until("said");
  await button(page, "Finish dictating").click();
  await sees(page, "still loading");
  await button(page, "Try again").click();
  await button(page, "Dictate").waitFor({ timeout: 120_000 });
  assert.match(await composer(page).inputValue(), /^Now: Please open the file,? and fix the test/);
  assert.equal(await page.locator(".request").count(), 0);
  await composer(page).press("Enter");
  await sees(page, "the guide");
  await idle(page);
});

test("reads the prose of a reply with a voice of this machine, until stopped", async () => {
  const voices = (list: object[]) => page.evaluate(`void (speechSynthesis.getVoices = () => ${JSON.stringify(list)})`);
  const remote = { name: "remote", lang: "en-US", localService: false, default: true };
  // Chromium has no voices here.
  await page.evaluate(`{
    window.queue = [];
    window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
    speechSynthesis.speak = ({ voice, text }) => queue.push(voice.name + ": " + text);
    speechSynthesis.cancel = () => (queue.length = 0);
  }`);
  await voices([remote]);
  await button(page, "Read aloud").click();
  await sees(page, "no voice that works offline");
  await voices([remote, { name: "local", lang: "en-GB", localService: true }]);
  await button(page, "Read aloud").click();
  await until("queue.length");
  assert.deepEqual(await page.evaluate("queue"), ["local: It is fixed; see the guide.", "local: Run make."]);
  await shoot(page, "reading");
  await button(page, "Stop reading").click();
  assert.deepEqual(await page.evaluate("queue"), []);
});
