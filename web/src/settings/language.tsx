import * as api from "../api/routes";
import { t } from "../i18n";
import { Problem, type Choice } from "../ui/form";
import { useLoad } from "../ui/load";
import { ChoiceSetting, type Editor } from "./editor";

export function Language({ editor }: { editor: Editor }) {
  const { value: languages = [], error } = useLoad(api.languages, []);
  return (
    <section class="stack">
      <ChoiceSetting
        editor={editor}
        keys={["language"]}
        label={t("Language")}
        hint={`${t("For the interface and the model's replies.")} ${t("A model made the translations.")}`}
        choices={[["", t("Automatic")], ...languages.map(({ code, name }): Choice => [code, name])]}
      />
      <Problem text={error} />
    </section>
  );
}
