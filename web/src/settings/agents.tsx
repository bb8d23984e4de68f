import { useState } from "preact/hooks";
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
    <Dialog title={name ? `Edit ${name}` : "Add an agent"} onClose={onClose}>
      <Form action="Save" submit={save}>
        {!name && <TextField label="Name" name="name" required />}
        <TextField label="Description" {...field("description")} hint="Tells other agents when to hand work to it." />
        <TextField label="Model" {...field("model")} hint="As provider/model. Leave it empty for the session's." />
        <TextField label="Prompt" {...field("prompt")} kind="lines" hint="Its instructions. Leave it empty for the usual ones." />
      </Form>
    </Dialog>
  );
}

export function Agents({ editor }: { editor: Editor }) {
  const [editing, setEditing] = useState<string>();
  const { run, error } = useAction();
  return (
    <Section title="Agents">
      <ChoiceSetting
        editor={editor}
        keys={["default_agent"]}
        choices={[["", "Not set"], ...agentChoices()]}
        label="Default agent"
        hint="For new sessions."
      />
      <ul class="rows">
        {project.value?.agents
          .filter((agent) => !agent.hidden)
          .map(({ name, description, mode, model }) => (
            <li key={name}>
              <div class="grows">
                <strong>{name}</strong> {mode === "subagent" && <span class="badge">subagent</span>} <code class="hint">{model}</code>
                <p class="hint">{description}</p>
              </div>
              {at(editor.settings.own, "agent", name) !== undefined && (
                <IconButton icon="trash" label={`Remove my settings for ${name}`} onClick={() => run(() => editor.save(["agent", name]))} />
              )}
              <IconButton icon="edit" label={`Edit ${name}`} onClick={() => setEditing(name)} />
            </li>
          ))}
      </ul>
      <Problem text={error} />
      <div class="actions">
        <button type="button" onClick={() => setEditing("")}>
          Add an agent
        </button>
      </div>
      {editing !== undefined && <AgentDialog editor={editor} name={editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}
