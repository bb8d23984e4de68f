import { useEffect, useState } from "preact/hooks";
import * as api from "../api/routes";
import { host } from "../host/host";
import { t } from "../i18n";
import { project } from "../state/project";
import { useLoad } from "../ui/load";

interface Suggestion {
  text: string;
  detail?: string;
}

const mostSuggestions = 8;

async function suggest(word: string, directory?: string): Promise<Suggestion[]> {
  if (word.startsWith("@")) {
    const files = await api.findFiles(word.slice(1), mostSuggestions, directory);
    const fromEditor = host ? ["@problems", "@terminal"].filter((text) => text.startsWith(word)) : [];
    return [...fromEditor, ...files.map((file) => (/\s/.test(file) ? `@"${file}"` : "@" + file))].map((text) => ({ text }));
  }
  const commands = (project.value?.commands ?? []).map(({ name, description }) => ({ text: "/" + name, detail: description }));
  return word ? commands.filter(({ text }) => text.startsWith(word)).slice(0, mostSuggestions) : [];
}

/** Completes the @file or /command that ends beforeCaret. accept gets that word and its replacement. */
export function useSuggestions(beforeCaret: string, directory: string | undefined, accept: (word: string, text: string) => void) {
  const word = /^\/\S*$|(?<=^|\s)@\S{0,200}$/.exec(beforeCaret)?.[0] ?? "";
  const [active, setActive] = useState(0);
  const [dismissed, setDismissed] = useState(false);
  const { value } = useLoad(async () => ({ word, items: await suggest(word, directory) }), [word], 40);
  useEffect(() => {
    setActive(0);
    setDismissed(false);
  }, [word]);
  const items = word && !dismissed && value?.word.startsWith(word.charAt(0)) ? value.items : [];
  const current = items[active];

  /** Reports whether the key was for the list. */
  const onKey = (key: string) => {
    if (!current) return false;
    if (key === "ArrowDown") setActive((active + 1) % items.length);
    else if (key === "ArrowUp") setActive((active + items.length - 1) % items.length);
    else if (key === "Escape") setDismissed(true);
    else if (key === "Tab" || (key === "Enter" && current.text !== word)) accept(word, current.text);
    else return false;
    return true;
  };
  const list = current && (
    <ul class="suggestions" id="suggestions" role="listbox" aria-label={t("Suggestions")}>
      {items.map(({ text, detail }, i) => (
        <li
          id={`suggestion${i}`}
          role="option"
          aria-selected={i === active}
          onMouseDown={(event) => {
            event.preventDefault();
            accept(word, text);
          }}
        >
          <code>{text}</code> <span class="hint">{detail}</span>
        </li>
      ))}
    </ul>
  );
  return { list, onKey, attributes: current ? { "aria-controls": "suggestions", "aria-activedescendant": `suggestion${active}` } : {} };
}
