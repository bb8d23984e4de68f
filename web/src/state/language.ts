import * as api from "../api/routes";
import { host } from "../host/host";
import { catalog, english } from "../i18n";
import { messageOf, notify } from "./notices";
import { project } from "./project";

// The setting is remembered, so that the first paint need not wait for the configuration.
const settingKey = "language";

let shownLocales: string | undefined;

async function show(setting: string) {
  const locales = [setting, host?.locale, ...navigator.languages].filter(Boolean).join();
  if (locales === shownLocales) return;
  shownLocales = locales;
  localStorage.setItem(settingKey, setting);
  try {
    const next = /^en\b/i.test(locales) ? english : await api.messages(locales);
    if (locales === shownLocales) catalog.value = next;
  } catch (error) {
    shownLocales = undefined;
    notify(messageOf(error), true);
  }
}

/** Keeps the page in the language that is set, or else in the editor's or browser's. English fetches nothing. */
export function followLanguage(): Promise<void> {
  project.subscribe((loaded) => loaded && void show(loaded.language ?? ""));
  return show(localStorage.getItem(settingKey) ?? "");
}
