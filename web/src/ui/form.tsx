import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { useAction } from "./load";

export function Problem({ text, id }: { text?: string; id?: string }) {
  return text ? (
    <p class="problem" role="alert" id={id}>
      {text}
    </p>
  ) : null;
}

interface Control {
  id: string;
  "aria-describedby": string | undefined;
  "aria-invalid": true | undefined;
}

/** Ties a control to its label, its description and its error. */
export function Field(props: { label: string; hint?: string; error?: string; children: (control: Control) => ComponentChildren }) {
  const { label, hint, error, children } = props;
  const id = useId();
  const described = [hint && `${id}-hint`, error && `${id}-error`].filter(Boolean).join(" ");
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
      {children({ id, "aria-describedby": described || undefined, "aria-invalid": error ? true : undefined })}
      <Problem text={error} id={`${id}-error`} />
    </div>
  );
}

/** A field whose value the enclosing Form reads by name. */
export function TextField(props: {
  label: string;
  name: string;
  hint?: string;
  required?: boolean;
  initial?: string;
  kind?: "password" | "lines";
}) {
  const { label, name, hint, required, initial, kind } = props;
  const common = { name, required, defaultValue: initial, autocomplete: "off" };
  return (
    <Field label={label} hint={hint}>
      {(control) => {
        if (kind === "lines") return <textarea {...control} {...common} rows={3} />;
        return kind ? <input {...control} {...common} type="password" /> : <input {...control} {...common} spellcheck={false} />;
      }}
    </Field>
  );
}

/** A value and its label. */
export type Choice = readonly [string, string];

/** Lists choices, and the current value too if it is not among them. */
export function Options({ choices, current }: { choices: readonly Choice[]; current?: string }) {
  const all = current && !choices.some(([value]) => value === current) ? [[current, current] as const, ...choices] : choices;
  return (
    <>
      {all.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </>
  );
}

export function SelectField({ label, name, choices }: { label: string; name: string; choices: readonly Choice[] }) {
  return (
    <Field label={label}>
      {(control) => (
        <select {...control} name={name}>
          <Options choices={choices} />
        </select>
      )}
    </Field>
  );
}

/** A form that keeps what was typed until submit has succeeded. */
export function Form(props: {
  action: string;
  submit: (value: (name: string) => string) => Promise<unknown>;
  children: ComponentChildren;
}) {
  const { run, running, error } = useAction();
  const send = async (form: HTMLFormElement) => {
    const data = new FormData(form);
    await props.submit((name) => {
      const value = data.get(name);
      return typeof value === "string" ? value.trim() : "";
    });
    form.reset();
  };
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        run(() => send(form));
      }}
    >
      {props.children}
      <Problem text={error} />
      <div class="actions">
        <button class="primary" aria-disabled={running}>
          {props.action}
        </button>
      </div>
    </form>
  );
}
