import { signal, type Signal } from "@preact/signals";
import { t } from "../i18n";

export interface DraftFile {
  name: string;
  /** A data: URL. */
  url: string;
}

export interface Draft {
  text: string;
  files: DraftFile[];
}

const drafts = new Map<string, Signal<Draft>>();

/** Returns what is typed and not yet sent in a session, or with "" in a new one. Its text survives a reload. */
export function draftOf(sessionID: string): Signal<Draft> {
  let draft = drafts.get(sessionID);
  if (!draft) {
    const key = "draft:" + sessionID;
    draft = signal<Draft>({ text: sessionStorage.getItem(key) ?? "", files: [] });
    const longestStored = 200_000; // well within the browser's quota
    draft.subscribe(({ text }) =>
      text && text.length <= longestStored ? sessionStorage.setItem(key, text) : sessionStorage.removeItem(key),
    );
    drafts.set(sessionID, draft);
  }
  return draft;
}

/** Puts a message back into the composer, before whatever has been typed since. */
export function restoreDraft(sessionID: string, { text, files }: Draft) {
  const draft = draftOf(sessionID);
  draft.value = { text: [text, draft.value.text].filter(Boolean).join("\n"), files: [...files, ...draft.value.files] };
}

const largestFileMB = 20;

export function readFile(file: File): Promise<DraftFile> {
  return new Promise((resolve, reject) => {
    if (file.size > largestFileMB << 20)
      throw new Error(
        t("{name} is over {size} MB. Put it in the project and name it with @ instead.", { name: file.name, size: largestFileMB }),
      );
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, url: reader.result as string });
    reader.onerror = () => reject(new Error(t("{name} cannot be read.", { name: file.name })));
    reader.readAsDataURL(file);
  });
}
