// Scrolls up through messages that were never drawn, and prints the times between frames and the CPU time of each.
import { follow, launch, link, sees } from "./browser";

const { browser, page } = await launch();
try {
  await page.goto(link);
  await sees(page, "Long session");
  const began = performance.now();
  await follow(page, "Long session");
  await sees(page, "Reply 4999");
  const opening = performance.now() - began;
  await page.locator(".hljs-keyword").first().waitFor();
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const metric = async (name: string) =>
    (await tools.send("Performance.getMetrics")).metrics.find((each) => each.name === name)?.value ?? NaN;
  const cpuBefore = await metric("TaskDuration");
  const gaps = await page.getByRole("region", { name: "Conversation" }).evaluate(async (box) => {
    const [frames, pixelsPerFrame] = [600, 100];
    const times: number[] = [];
    while (times.length <= frames) {
      times.push(await new Promise(requestAnimationFrame));
      box.scrollBy(0, -pixelsPerFrame);
    }
    return times.slice(1).map((time, i) => time - (times[i] ?? time));
  });
  const cpu = (((await metric("TaskDuration")) - cpuBefore) * 1000) / gaps.length;
  gaps.sort((a, b) => a - b);
  const percentile = (share: number) => gaps[Math.floor((gaps.length - 1) * share)];
  console.log(
    JSON.stringify({
      "open-ms": opening,
      "cpu-ms/frame": cpu,
      "p50-ms/frame": percentile(0.5),
      "p99-ms/frame": percentile(0.99),
      "max-ms/frame": percentile(1),
    }),
  );
} finally {
  await browser.close();
}
