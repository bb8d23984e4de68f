import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import * as api from "../api/routes";
import type { Rewind, Turn } from "../api/types";
import { counted, t } from "../i18n";
import { notify } from "../state/notices";
import { Dialog } from "../ui/dialog";
import { FileChanges } from "../ui/diff";
import { Field, Options, Problem } from "../ui/form";
import { when } from "../ui/format";
import { useAction, useLoad } from "../ui/load";
import { restoreDraft } from "./draft";

/** The turn at which the dialog is open: a message's id, or "" for the latest. */
export const checkpointsAt = signal<string>();

const longestLabel = 80;
const labelOf = (turn: Turn) =>
  `${when(turn.time)} · ${turn.prompt.slice(0, longestLabel)} · ${counted(turn.files.length, "{count} file", "{count} files")}${turn.undone ? " · " + t("undone") : ""}`;

function Changes({ sessionID, messageID }: { sessionID: string; messageID: string }) {
  const { value, error } = useLoad(() => api.turnDiff(sessionID, messageID), [messageID]);
  return value ? <FileChanges files={value} /> : <Problem text={error} />;
}

export function Checkpoints({ sessionID }: { sessionID: string }) {
  const turns = useLoad(() => api.turns(sessionID), []);
  const [blocked, setBlocked] = useState<{ request: Rewind; conflicts: string[] }>();
  const { run, error } = useAction();
  const close = () => (checkpointsAt.value = undefined);
  const rewind = (request: Rewind) => () =>
    run(async () => {
      const { conflicts, files, left, prompt } = await api.rewind(sessionID, request);
      if (conflicts.length > 0) {
        setBlocked({ request, conflicts });
        return;
      }
      if (request.conversation && !request.redo) restoreDraft(sessionID, { text: prompt, files: [] });
      notify(
        request.redo
          ? counted(files.length, "Redone: {count} file restored.", "Redone: {count} files restored.")
          : counted(files.length, "Went back: {count} file restored.", "Went back: {count} files restored."),
      );
      if (left.length > 0) notify(t("Not restored: {files}", { files: left.join("; ") }), true);
      close();
    });
  const all = turns.value ?? [];
  const turn = all.find((each) => each.messageID === checkpointsAt.value) ?? all.findLast((each) => !each.undone) ?? all.at(-1);
  const messageID = turn?.messageID;
  return (
    <Dialog title={t("Checkpoints")} kind="wide" onClose={close}>
      {turns.value?.length === 0 && <p class="hint">{t("There is no turn to go back from yet.")}</p>}
      {turn && (
        <Field label={t("Turn")} hint={t("Going back undoes this turn and all that came after it. Redo brings them back.")}>
          {(control) => (
            <select
              {...control}
              value={messageID}
              onChange={(event) => {
                checkpointsAt.value = event.currentTarget.value;
                setBlocked(undefined);
              }}
            >
              <Options choices={all.toReversed().map((each) => [each.messageID, labelOf(each)])} />
            </select>
          )}
        </Field>
      )}
      <div class="actions">
        {turn && !turn.undone && (
          <>
            <button type="button" class="primary" onClick={rewind({ messageID, files: true, conversation: true })}>
              {t("Undo files and conversation")}
            </button>
            <button type="button" onClick={rewind({ messageID, files: true })}>
              {t("Files only")}
            </button>
            <button type="button" onClick={rewind({ messageID, conversation: true })}>
              {t("Conversation only")}
            </button>
          </>
        )}
        <button type="button" onClick={rewind({ redo: true, files: true, conversation: true })}>
          {t("Redo")}
        </button>
      </div>
      <Problem text={error || turns.error} />
      {blocked && (
        <div class="waiting" role="alert">
          <p>{t("Nothing was changed, because of these files: {files}", { files: blocked.conflicts.join(", ") })}</p>
          <div class="actions">
            <button type="button" class="danger" onClick={rewind({ ...blocked.request, force: true })}>
              {t("Save a copy and overwrite")}
            </button>
          </div>
        </div>
      )}
      {messageID && <Changes key={messageID} sessionID={sessionID} messageID={messageID} />}
    </Dialog>
  );
}
