// Readers for JSON whose shape the API leaves open: settings, and a tool's input.

export const fields = (value: unknown): Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Record<string, unknown>) : {};

export const at = (value: unknown, ...keys: string[]) =>
  keys.reduce((inner, key) => (Object.hasOwn(fields(inner), key) ? fields(inner)[key] : undefined), value);

export function textAt(value: unknown, ...keys: string[]): string {
  const found = at(value, ...keys);
  return typeof found === "string" ? found : "";
}

export function listAt(value: unknown, ...keys: string[]): string[] {
  const found = at(value, ...keys);
  return Array.isArray(found) ? found.filter((each) => typeof each === "string") : [];
}
