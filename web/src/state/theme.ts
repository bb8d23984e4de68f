import { computed, effect, signal } from "@preact/signals";
import { host } from "../host/host";

function media(query: string) {
  const list = matchMedia(query);
  const matches = signal(list.matches);
  list.addEventListener("change", () => (matches.value = list.matches));
  return matches;
}

function editorIsDark() {
  const read = () => !/light/.test(document.body.dataset.vscodeThemeKind ?? "");
  const isDark = signal(read());
  new MutationObserver(() => (isDark.value = read())).observe(document.body, { attributeFilter: ["data-vscode-theme-kind"] });
  return isDark;
}

const systemDark = host ? editorIsDark() : media("(prefers-color-scheme: dark)");

/** Whether there is no room for the sidebar. */
export const narrow = host && host.surface !== "tab" ? signal(true) : media("(max-width: 800px)");

/** "system", "light" or "dark". */
export const theme = signal(localStorage.getItem("theme") ?? "system");

export const dark = computed(() => (theme.value === "system" ? systemDark.value : theme.value === "dark"));

effect(() => {
  localStorage.setItem("theme", theme.value);
  document.documentElement.style.colorScheme = dark.value ? "dark" : "light";
});
