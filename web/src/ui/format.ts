export const dollars = (amount: number) => "$" + amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2);

export const compact = (amount: number) => amount.toLocaleString("en", { notation: "compact" });

export const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

export function when(time: number) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/** Spells out the characters that would hide or reorder a part of what the user is asked to judge. */
export const revealed = (text: string) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);
