import { computed, signal } from "@preact/signals";
import { host } from "../host/host";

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

/** Goes to a link. An editor opens a panel for a view that needs room, and a panel keeps its view. */
export function visit(link: string) {
  const needsRoom = /^#\/(agents|browser)/.test(link);
  if (host?.surface === "panel" || (host && needsRoom)) host.tell({ kind: "open", link });
  else go(link);
}

/** The session that was shown last. */
export const lastSession = signal<string>();
