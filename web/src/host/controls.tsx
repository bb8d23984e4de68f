// Controls that exist only in an editor.
import type { PermissionRequest } from "../api/types";
import { t } from "../i18n";
import { revealed } from "../ui/format";
import { Icon } from "../ui/icon";
import { host } from "./host";
import { proposesEdit } from "./proposal";
import { focus, unreviewed } from "./state";

/** Names the file and lines that go with the next message, and switches that off and on. */
export function FocusChip() {
  if (!focus.value?.label) return null;
  const { label, shared } = focus.value;
  return (
    <button
      type="button"
      class="quiet focus-chip"
      aria-pressed={shared}
      title={t("Send the selection and the names of open files")}
      onClick={() => host?.tell({ kind: "share", shared: !shared })}
    >
      <Icon name={shared ? "check" : "close"} />
      <span class="subject" dir="ltr">
        {revealed(label)}
      </span>
    </button>
  );
}

export function ReviewOffer({ sessionID }: { sessionID: string }) {
  const { files } = unreviewed.value;
  if (unreviewed.value.sessionID !== sessionID || files === 0) return null;
  return (
    <div class="offer">
      <p>{t("Changed files: {count}", { count: files })}</p>
      <button type="button" onClick={() => host?.tell({ kind: "review", sessionID })}>
        {t("Review")}
      </button>
    </div>
  );
}

export function ProposalButton({ request }: { request: PermissionRequest }) {
  if (!host || !proposesEdit(request)) return null;
  return (
    <button type="button" onClick={() => host?.tell({ kind: "review", sessionID: request.sessionID, requestID: request.id })}>
      {t("Review changes")}
    </button>
  );
}
