import { signal } from "@preact/signals";

export interface Notice {
  text: string;
  problem: boolean;
}

const mostShown = 4;
const newsLifetime = 5000;

export const notices = signal<Notice[]>([]);

export function dismiss(notice: Notice) {
  notices.value = notices.peek().filter((each) => each !== notice);
}

/** Shows news for a moment, or a problem until it is dismissed. */
export function notify(text: string, problem = false) {
  const notice = { text, problem };
  notices.value = [...notices.peek().filter((each) => each.text !== text), notice].slice(-mostShown);
  if (!problem) setTimeout(dismiss, newsLifetime, notice);
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Starts an action whose failure has no better place than a notice. */
export function attempt(action: () => Promise<unknown>) {
  action().catch((error: unknown) => notify(messageOf(error), true));
}
