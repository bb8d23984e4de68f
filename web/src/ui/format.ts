import { catalog } from "../i18n";

/** The browser's own locale, with its region's habits, unless the page is in another language. */
function locale() {
  const { code } = catalog.value.language;
  return navigator.language.startsWith(code) ? navigator.language : code;
}

export const dollars = (amount: number) => "$" + amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2);

export const compact = (amount: number) => amount.toLocaleString(catalog.value.language.code, { notation: "compact" });

export const timeOfDay = (time: number) => new Date(time).toLocaleTimeString(locale());

export function when(time: number) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(locale(), today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/** Spells out the characters that would hide or reorder a part of what the user is asked to judge. */
export const revealed = (text: string) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);
