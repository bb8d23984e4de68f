import { t } from "../i18n";
import { Badge, stateName } from "../ui/badge";
import { IconButton } from "../ui/buttons";
import { Form, Problem, SelectField, TextField } from "../ui/form";
import { at, fields } from "../ui/json";
import { useAction } from "../ui/load";
import { Section, type Editor } from "./editor";

/** Flattens a setting in which an action may stand for all tools, or for all of a tool's patterns. */
function rulesOf(value: unknown, keys: string[] = []): { keys: string[]; action: string }[] {
  if (typeof value === "string") return [{ keys, action: value }];
  return Object.entries(fields(value)).flatMap(([key, inner]) => rulesOf(inner, [...keys, key]));
}

export function Permissions({ editor }: { editor: Editor }) {
  const { run, error } = useAction();
  const rules = rulesOf(at(editor.settings.global, "permission"));
  const add = (value: (name: string) => string) =>
    editor.save(["permission", value("tool")], { [value("pattern") || "*"]: value("action") });
  return (
    <>
      <Section title={t("Your rules")}>
        <p class="hint">
          {t("Inside the sandbox, agents work without asking unless a rule says otherwise. The last rule that matches wins.")}
        </p>
        {rules.length > 0 && (
          <ul class="rows" aria-label={t("Your rules")}>
            {rules.map(({ keys, action }) => {
              const [tool = "*", pattern = "*"] = keys;
              return (
                <li>
                  <Badge state={action} />
                  <span class="grows">
                    {tool} <code>{pattern}</code>
                  </span>
                  {at(editor.settings.own, "permission", ...keys) === undefined ? (
                    <span class="hint">{t("from another file")}</span>
                  ) : (
                    <IconButton
                      icon="close"
                      label={t("Remove {name}", { name: `${tool} ${pattern}` })}
                      onClick={() => run(() => editor.save(["permission", ...keys]))}
                    />
                  )}
                </li>
              );
            })}
          </ul>
        )}
        <Problem text={error} />
      </Section>
      <Section title={t("Add a rule")}>
        <Form action={t("Add a rule")} submit={add}>
          <TextField label={t("Tool")} name="tool" hint={t("Such as bash, edit, read or an MCP tool.")} required />
          <TextField label={t("Pattern")} name="pattern" hint={t("A command or path, with * for anything. Leave it empty for all.")} />
          <SelectField label={t("Action")} name="action" choices={["ask", "deny", "allow"].map((action) => [action, stateName(action)])} />
        </Form>
      </Section>
    </>
  );
}
