import { signal } from "@preact/signals";
import type { EditorContext } from "../api/types";
import { host } from "./host";
import type { Focus, Showing } from "./protocol";
import { nextID } from "./transport";

/** What the editor's status bar repeats. */
export const meters = { sandbox: signal<Showing["sandbox"]>(), cost: signal<string>() };

export const focus = signal<Focus>();
/** How many files of a session have changes that the user has neither accepted nor rejected. */
export const unreviewed = signal({ sessionID: "", files: 0 });

export const contested = signal<string[]>([]);

const asking = new Map<number, (context: EditorContext) => void>();

host?.listen((message) => {
  if (message.kind === "focus") focus.value = message.focus;
  else if (message.kind === "unreviewed") unreviewed.value = message;
  else if (message.kind === "contested") contested.value = message.requestIDs;
  else if (message.kind === "context") {
    asking.get(message.id)?.(message.context);
    asking.delete(message.id);
  }
});

/** Returns what the editor has to add to a message. */
export function editorContext(text: string): Promise<EditorContext | undefined> {
  return new Promise((resolve) => {
    if (!host) {
      resolve(undefined);
      return;
    }
    const id = nextID();
    asking.set(id, resolve);
    host.tell({ kind: "context", id, terminal: /(^|\s)@terminal\b/.test(text) });
  });
}
