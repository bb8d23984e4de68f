// Controls that save one setting each. The server validates, and writes only the user's own file.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Settings } from "../api/types";
import { t } from "../i18n";
import { IconButton } from "../ui/buttons";
import { Field, Options, type Choice } from "../ui/form";
import { listAt, textAt } from "../ui/json";
import { useAction } from "../ui/load";

export interface Editor {
  settings: Settings;
  /** With no value, it removes the key. */
  save: (keys: string[], value?: unknown) => Promise<void>;
}

interface Props {
  editor: Editor;
  keys: string[];
  label: string;
  hint: string;
  locked?: boolean;
}

export const lockedHint = (hint: string, locked?: boolean) => (locked ? hint + " " + t("An administrator has fixed this setting.") : hint);

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="stack">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function ChoiceSetting({ editor, keys, label, hint, locked, choices }: Props & { choices: Choice[] }) {
  const { run, error } = useAction();
  const [wanted, setWanted] = useState<string>();
  const inForce = textAt(editor.settings.effective, ...keys);
  const own = textAt(editor.settings.global, ...keys);
  const value = wanted ?? (locked ? inForce : own || inForce);
  const overruled =
    !locked && own && inForce && own !== inForce ? " " + t("Here, another source sets it to {value}.", { value: `"${inForce}"` }) : "";
  const latest = useRef("");
  // The arrow keys change a closed list at every press, also while a value is being saved.
  const saveLatest = async () => {
    try {
      for (let saved; saved !== latest.current;) await editor.save(keys, (saved = latest.current) || null);
    } finally {
      setWanted(undefined);
    }
  };
  return (
    <Field label={label} hint={lockedHint(hint, locked) + overruled} error={error}>
      {(control) => (
        <select
          {...control}
          value={value}
          disabled={locked}
          onChange={(event) => {
            setWanted((latest.current = event.currentTarget.value));
            run(saveLatest);
          }}
        >
          <Options choices={choices} current={value} />
        </select>
      )}
    </Field>
  );
}

export function ListSetting({ editor, keys, label, hint, locked, example, addsUp }: Props & { example: string; addsUp?: boolean }) {
  const { run, error } = useAction();
  const [text, setText] = useState("");
  const input = useRef<HTMLInputElement>(null);
  // A list replaces that of Kilo's files, so it starts from theirs, unless it is one that adds up.
  const items = listAt(editor.settings[locked ? "effective" : addsUp ? "own" : "global"], ...keys);
  const add = async () => {
    const item = text.trim();
    if (!item) throw new Error(t("Enter one first, such as {example}.", { example }));
    if (items.includes(item)) throw new Error(t("{name} is in the list already.", { name: item }));
    await editor.save(keys, [...items, item]);
    setText("");
  };
  const remove = async (item: string) => {
    const rest = items.filter((each) => each !== item);
    await editor.save(keys, rest);
    input.current?.focus();
  };
  return (
    <Field label={label} hint={lockedHint(hint, locked)} error={error}>
      {(control) => (
        <>
          {items.length > 0 && (
            <ul class="rows" aria-label={t("Saved: {list}", { list: label })}>
              {items.map((item) => (
                <li key={item}>
                  <code class="grows">{item}</code>
                  {!locked && (
                    <IconButton icon="close" label={t("Remove {name}", { name: item })} onClick={() => run(() => remove(item))} />
                  )}
                </li>
              ))}
            </ul>
          )}
          <form
            class="row"
            onSubmit={(event) => {
              event.preventDefault();
              run(add);
            }}
          >
            <input
              {...control}
              ref={input}
              class="mono"
              value={text}
              placeholder={example}
              disabled={locked}
              autocomplete="off"
              spellcheck={false}
              onInput={(event) => setText(event.currentTarget.value)}
            />
            <button disabled={locked} aria-label={t("Add to {list}", { list: label })}>
              {t("Add")}
            </button>
          </form>
        </>
      )}
    </Field>
  );
}
