import { counted, t } from "../i18n";
import { models } from "../state/project";
import { modelChoices } from "../ui/choices";
import type { Choice } from "../ui/form";
import { compact, dollars } from "../ui/format";
import { ChoiceSetting, ListSetting, Section, type Editor } from "./editor";

export function Models({ editor }: { editor: Editor }) {
  const choices: Choice[] = [["", t("Not set")], ...modelChoices()];
  const all = models.value ?? [];
  return (
    <>
      <Section title={t("Defaults")}>
        <ChoiceSetting editor={editor} keys={["model"]} choices={choices} label={t("Model")} hint={t("For new sessions.")} />
        <ChoiceSetting
          editor={editor}
          keys={["subagent_model"]}
          choices={choices}
          label={t("Subagent model")}
          hint={t("For work that an agent hands on.")}
        />
        <ListSetting
          editor={editor}
          keys={["fallback_models"]}
          label={t("Fallback models")}
          hint={t("Tried in order when a provider keeps failing.")}
          example="provider/model"
        />
      </Section>
      <Section title={counted(all.length, "{count} model on offer", "{count} models on offer")}>
        <ul class="rows limited" tabIndex={0} aria-label={t("Models")}>
          {all.map(({ ref, context, price }) => (
            <li key={ref}>
              <code class="grows">{ref}</code>
              {context > 0 && <span class="hint">{t("{count} tokens", { count: compact(context) })}</span>}
              {price && (
                <span class="hint">
                  {t("{input} in, {output} out per million", { input: dollars(price.input), output: dollars(price.output) })}
                </span>
              )}
            </li>
          ))}
        </ul>
      </Section>
    </>
  );
}
