import { effect, signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import type { Catalog } from "./api/types";

export const english: Catalog = {
  language: { code: "en", name: "English", englishName: "English", direction: "ltr", origin: "source" },
  messages: {},
};

/** The language on show. A component that calls t follows it. */
export const catalog = signal(english);

effect(() => {
  document.documentElement.lang = catalog.value.language.code;
  document.documentElement.dir = catalog.value.language.direction;
});

/** Translates a literal message, whose placeholders stand for elements. */
export function rich(message: string, values: Record<string, ComponentChildren>): ComponentChildren[] {
  return fill(message, (name) => values[name]);
}

/** Translates a literal message: t("Saved {path}.", { path }). */
export function t(message: string, values: Record<string, string | number> = {}): string {
  // Isolates keep a path or a command in one piece inside right-to-left text.
  const [open, close] = catalog.value.language.direction === "rtl" ? ["\u2068", "\u2069"] : ["", ""];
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
