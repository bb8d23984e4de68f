import { effect, signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { host } from "./host/host";
import { transport } from "./host/transport";

interface Catalog {
  code: string;
  direction: string;
  messages: Record<string, string>;
}

const english: Catalog = { code: "en", direction: "ltr", messages: {} };

/** The language on show. A component that calls t follows it. */
export const catalog = signal(english);

effect(() => {
  document.documentElement.lang = catalog.value.code;
  document.documentElement.dir = catalog.value.direction;
});

/** Translates a literal message, whose placeholders stand for elements. */
export function rich(message: string, values: Record<string, ComponentChildren>): ComponentChildren[] {
  return fill(message, (name) => values[name]);
}

/** Translates a literal message: t("Saved {path}.", { path }). */
export function t(message: string, values: Record<string, string | number> = {}): string {
  // Isolates keep a path or a command in one piece inside right-to-left text.
  const [open, close] = catalog.value.direction === "rtl" ? ["\u2068", "\u2069"] : ["", ""];
  return fill(message, (name) => `${open}${values[name] ?? ""}${close}`).join("");
}

/** Is t for a message about a number. Only English has a singular; a translation of other fits any {count}. */
export function counted(count: number, one: string, other: string): string {
  return t(count === 1 && !catalog.value.messages[other] ? one : other, { count });
}

function fill<T>(message: string, value: (name: string) => T): (T | string)[] {
  const text = catalog.value.messages[message] ?? message;
  return text.split(/\{(\w+)\}/).map((piece, index) => (index % 2 ? value(piece) : piece));
}

let latest = 0;

/** Shows the language that is set, or else that of the editor or browser. English fetches nothing. */
export async function showLanguage(setting = localStorage.getItem("language") ?? "") {
  // Remembered, so that the next first paint need not wait for the settings.
  localStorage.setItem("language", setting);
  const locales = [setting, host?.locale, ...navigator.languages].filter(Boolean).join();
  const round = ++latest;
  let next = english;
  if (!/^en\b/i.test(locales)) {
    const reply = await transport(new Request(`/assets/messages.json?${new URLSearchParams({ locales })}`));
    next = (await reply.json()) as Catalog;
  }
  if (round === latest && next.code !== catalog.peek().code) catalog.value = next;
}
