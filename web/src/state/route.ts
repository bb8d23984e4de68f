import { computed, signal } from "@preact/signals";

const hash = signal(location.hash);
addEventListener("hashchange", () => (hash.value = location.hash));

export const route = computed(() => {
  const [, view = "", item = ""] = hash.value.split("/");
  return { view, item };
});

export const chatLink = (sessionID: string) => "#/session/" + sessionID;

export function go(link: string) {
  location.hash = link;
  hash.value = location.hash;
}

/** The session that was shown last. */
export const lastSession = signal<string>();
