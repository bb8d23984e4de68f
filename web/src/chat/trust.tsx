import { useState } from "preact/hooks";
import * as api from "../api/routes";
import { t } from "../i18n";
import { loadProject } from "../state/project";
import { Dialog } from "../ui/dialog";
import { Form } from "../ui/form";
import { revealed } from "../ui/format";
import { useLoad } from "../ui/load";

/** Offers to review a project's configuration, if some of it waits for approval. */
export function TrustOffer() {
  const { value, reload } = useLoad(api.trustReview, []);
  const [open, setOpen] = useState(false);
  const id = value?.id;
  if (!id) return null;
  const approve = async () => {
    await api.trust(id);
    loadProject();
    reload();
  };
  return (
    <div class="offer">
      <p>{t("Some of this project's settings are ignored until you trust them.")}</p>
      <button type="button" onClick={() => setOpen(true)}>
        {t("Review")}
      </button>
      {open && (
        <Dialog title={t("Trust this project's configuration?")} kind="wide" onClose={() => setOpen(false)}>
          <Form action={t("Trust these settings")} submit={approve}>
            <p>
              {t("Whoever wrote {files} chose these. Any change to them withdraws your approval.", {
                files: revealed(value.files.join(", ")),
              })}
            </p>
            <pre class="output" tabIndex={0}>
              {revealed(value.lines.join("\n"))}
            </pre>
          </Form>
        </Dialog>
      )}
    </div>
  );
}
