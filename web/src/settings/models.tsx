import { models } from "../state/project";
import { modelChoices } from "../ui/choices";
import type { Choice } from "../ui/form";
import { compact, count, dollars } from "../ui/format";
import { ChoiceSetting, ListSetting, Section, type Editor } from "./editor";

export function Models({ editor }: { editor: Editor }) {
  const choices: Choice[] = [["", "Not set"], ...modelChoices()];
  const all = models.value ?? [];
  return (
    <>
      <Section title="Defaults">
        <ChoiceSetting editor={editor} keys={["model"]} choices={choices} label="Model" hint="For new sessions." />
        <ChoiceSetting
          editor={editor}
          keys={["subagent_model"]}
          choices={choices}
          label="Subagent model"
          hint="For work that an agent hands on."
        />
        <ListSetting
          editor={editor}
          keys={["fallback_models"]}
          label="Fallback models"
          hint="Tried in order when a provider keeps failing."
          example="provider/model"
        />
      </Section>
      <Section title={`${count(all.length, "model")} on offer`}>
        <ul class="rows limited" tabIndex={0} aria-label="Models on offer">
          {all.map(({ ref, context, price }) => (
            <li key={ref}>
              <code class="grows">{ref}</code>
              {context > 0 && <span class="hint">{compact(context)} tokens</span>}
              {price && (
                <span class="hint">
                  {dollars(price.input)} in, {dollars(price.output)} out per million
                </span>
              )}
            </li>
          ))}
        </ul>
      </Section>
    </>
  );
}
