import { batch, signal } from "@preact/signals";
import { createParser } from "eventsource-parser";
import { client, signedOut, unwrap } from "./client";
import type { ServerEvent } from "./types";

export const connected = signal(true);

const [firstPause, longestPause] = [500, 30_000];
/** The server sends a heartbeat every ten seconds. */
const longestSilence = 35_000;
/** What arrives within this time is drawn at once. */
const gathering = 16;

interface Listener {
  /** Reads everything anew, at the start and when events were lost. */
  resync: () => Promise<void>;
  hear: (event: ServerEvent) => void;
}

const sleep = (time: number) => new Promise((resolve) => setTimeout(resolve, time));

/** Yields the events after an id, as many at a time as have arrived, until the connection ends. */
async function* batches(after: string) {
  const connection = new AbortController();
  let watchdog = 0;
  const expectMore = () => {
    clearTimeout(watchdog);
    watchdog = window.setTimeout(() => connection.abort(), longestSilence);
  };
  try {
    expectMore();
    const body = await unwrap(client.GET("/global/event", { params: { query: { after } }, parseAs: "stream", signal: connection.signal }));
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const events: ServerEvent[] = [];
    const parser = createParser({ onEvent: ({ data }) => events.push((JSON.parse(data) as { payload: ServerEvent }).payload) });
    for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) {
      expectMore();
      parser.feed(chunk);
      if (events.length > 0) yield events.splice(0);
    }
  } finally {
    clearTimeout(watchdog);
    connection.abort();
  }
}

/** Follows the server's events for as long as the page is signed in, and misses none across reconnects. */
export async function followEvents({ resync, hear }: Listener) {
  let [after, stale] = ["", true];
  for (let pause = firstPause; !signedOut.value; pause = Math.min(pause * 2, longestPause)) {
    const began = Date.now();
    try {
      for await (const events of batches(after)) {
        connected.value = true;
        if ((stale ||= events.some(({ type }) => type === "kilogo.gap"))) await resync();
        [after, stale] = [events.at(-1)?.id ?? after, false];
        batch(() => events.forEach(hear));
        // A hidden tab's timers are slow, and it draws nothing.
        if (!document.hidden && events.at(-1)?.type === "message.part.delta") await sleep(gathering);
      }
    } catch {
      // The banner says so, and the loop tries again.
    }
    connected.value = false;
    // Only a connection that has lasted starts the backoff over.
    if (Date.now() - began > longestPause) pause = firstPause;
    await sleep(pause);
  }
}
