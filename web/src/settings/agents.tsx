import { useState } from "preact/hooks";
import { t } from "../i18n";
import { project } from "../state/project";
import { IconButton } from "../ui/buttons";
import { agentChoices } from "../ui/choices";
import { Dialog } from "../ui/dialog";
import { Form, Problem, TextField } from "../ui/form";
import { at, textAt } from "../ui/json";
import { useAction } from "../ui/load";
import { ChoiceSetting, Section, type Editor } from "./editor";

/** Edits an agent, or with no name adds one. It saves only the fields that were changed. */
function AgentDialog({ editor, name, onClose }: { editor: Editor; name: string; onClose: () => void }) {
  const initial = (key: string) => textAt(editor.settings.global, "agent", name, key);
  const field = (key: string) => ({ name: key, initial: initial(key) });
  const save = async (value: (name: string) => string) => {
    const changed = ["description", "model", "prompt"].filter((key) => value(key) !== initial(key).trim());
    await editor.save(["agent", name || value("name")], Object.fromEntries(changed.map((key) => [key, value(key) || null])));
    onClose();
  };
  return (
    <Dialog title={name ? t("Edit {name}", { name }) : t("Add an agent")} onClose={onClose}>
      <Form action={t("Save")} submit={save}>
        {!name && <TextField label={t("Name")} name="name" required />}
        <TextField label={t("Description")} {...field("description")} hint={t("Tells other agents when to hand work to it.")} />
        <TextField label={t("Model")} {...field("model")} hint={t("As provider/model. Leave it empty for the session's.")} />
        <TextField label={t("Prompt")} {...field("prompt")} kind="lines" hint={t("Its instructions. Leave it empty for the usual ones.")} />
      </Form>
    </Dialog>
  );
}

export function Agents({ editor }: { editor: Editor }) {
  const [editing, setEditing] = useState<string>();
  const { run, error } = useAction();
  return (
    <Section title={t("Agents")}>
      <ChoiceSetting
        editor={editor}
        keys={["default_agent"]}
        choices={[["", t("Not set")], ...agentChoices()]}
        label={t("Default agent")}
        hint={t("For new sessions.")}
      />
      <ul class="rows">
        {project.value?.agents
          .filter((agent) => !agent.hidden)
          .map(({ name, description, mode, model }) => (
            <li key={name}>
              <div class="grows">
                <strong>{name}</strong> {mode === "subagent" && <span class="badge">{t("Subagent")}</span>}{" "}
                <code class="hint">{model}</code>
                <p class="hint">{description}</p>
              </div>
              {at(editor.settings.own, "agent", name) !== undefined && (
                <IconButton
                  icon="trash"
                  label={t("Remove my settings for {name}", { name })}
                  onClick={() => run(() => editor.save(["agent", name]))}
                />
              )}
              <IconButton icon="edit" label={t("Edit {name}", { name })} onClick={() => setEditing(name)} />
            </li>
          ))}
      </ul>
      <Problem text={error} />
      <div class="actions">
        <button type="button" onClick={() => setEditing("")}>
          {t("Add an agent")}
        </button>
      </div>
      {editing !== undefined && <AgentDialog editor={editor} name={editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}
