import * as api from "../api/routes";
import { t } from "../i18n";
import { project } from "../state/project";
import { Problem } from "../ui/form";
import { useLoad } from "../ui/load";
import { ListSetting, Section, type Editor } from "./editor";

function Described({ label, items }: { label: string; items: [name: string, description: string][] }) {
  if (items.length === 0) return <p class="hint">{t("There are none.")}</p>;
  return (
    <ul class="rows" aria-label={label}>
      {items.map(([name, description]) => (
        <li key={name + description}>
          <div class="grows">
            <code>{name}</code>
            <p class="hint">{description}</p>
          </div>
        </li>
      ))}
    </ul>
  );
}

export function RulesAndSkills({ editor }: { editor: Editor }) {
  const skills = useLoad(api.skills, [editor.settings]);
  const rules = useLoad(api.instructions, [editor.settings]);
  const commands = project.value?.commands.filter(({ source }) => source !== "skill") ?? [];
  return (
    <>
      <Section title={t("Rules")}>
        <Problem text={rules.error} />
        {rules.value && (
          <Described
            label={t("Rule files in force")}
            items={rules.value.files.map(({ path, agent }) => [
              path,
              agent ? t("For the {name} agent", { name: agent }) : t("For every agent"),
            ])}
          />
        )}
        {rules.value?.warnings.map((warning) => (
          <p key={warning} class="hint">
            {warning}
          </p>
        ))}
        <ListSetting
          editor={editor}
          keys={["instructions"]}
          addsUp
          label={t("Instruction files")}
          hint={t("Read in every session, besides AGENTS.md and the rules folders. A path or a glob.")}
          example="~/notes/style.md"
        />
      </Section>
      <Section title={t("Skills")}>
        <Problem text={skills.error} />
        {skills.value && <Described label={t("Skills")} items={skills.value.map(({ name, description }) => [name, description])} />}
        <ListSetting
          editor={editor}
          keys={["skills", "paths"]}
          label={t("Skill folders")}
          hint={t("Searched for SKILL.md files, besides the usual folders.")}
          example="~/skills"
        />
      </Section>
      <Section title={t("Commands")}>
        <Described label={t("Commands")} items={commands.map(({ name, description }) => ["/" + name, description])} />
      </Section>
    </>
  );
}
