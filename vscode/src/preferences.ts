/** The settings of kilogo's own file that travel. None is a secret, an address, a command or a permission. */
const names = ["model", "small_model", "default_agent", "language", "autocomplete.model"];

/** By name; "" is unset. */
export type Preferences = Record<string, string>;

/** What a machine found when it last looked: its own preferences, and those that all machines share. */
export interface Look {
  local: Preferences;
  shared: Preferences;
}

export const preferencesFrom = (value: (name: string) => string | undefined): Preferences =>
  Object.fromEntries(names.map((name) => [name, value(name) ?? ""]));

/** Returns what is to be shared from now on, and what other machines have set since the last look. */
export function merge({ local, shared: stored }: Look, last: Look | undefined) {
  // At the first look, a machine contributes only what no other has set.
  const changedHere = (name: string) => (last ? local[name] !== last.local[name] : !stored[name]);
  const shared = preferencesFrom((name) => (changedHere(name) ? local : stored)[name]);
  const incoming = Object.entries(shared).filter(([name, value]) => value !== local[name] && value !== last?.shared[name]);
  return { shared, incoming };
}
