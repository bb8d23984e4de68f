import { useState } from "preact/hooks";
import { Refusal } from "../api/client";
import * as api from "../api/routes";
import { t } from "../i18n";
import { notify } from "../state/notices";
import { Dialog } from "../ui/dialog";
import { FileChanges } from "../ui/diff";
import { Form, Problem } from "../ui/form";
import { useLoad } from "../ui/load";

interface Props {
  name: string;
  onClose: () => void;
}

export function Review({ name, onClose }: Props) {
  const { value: changes, error, reload } = useLoad(() => api.jobChanges(name), []);
  const merge = async () => {
    const conflicts = await api.mergeJob(name);
    if (conflicts.length > 0) {
      reload();
      throw new Error(
        t(
          "Your checkout is unchanged, because of conflicts in {files}. Ask the agent to resolve them, or do so in its worktree, and merge again.",
          { files: conflicts.join(", ") },
        ),
      );
    }
    notify(t("Merged {name}.", { name }));
    onClose();
  };
  return (
    <Dialog title={t("Review {name}", { name })} kind="wide" onClose={onClose}>
      <Problem text={error} />
      {changes && (
        <Form action={t("Merge into my branch")} submit={merge}>
          <FileChanges files={changes} />
        </Form>
      )}
    </Dialog>
  );
}

/** Asks once, and again if that would lose work. */
export function Discard({ name, onClose }: Props) {
  const [unmerged, setUnmerged] = useState(false);
  const discard = async () => {
    try {
      await api.discardJob(name, unmerged);
      onClose();
    } catch (error) {
      if (unmerged || !(error instanceof Refusal && error.status === 409)) throw error;
      setUnmerged(true);
    }
  };
  return (
    <Dialog title={t("Discard {name}?", { name })} onClose={onClose}>
      {/* The key takes the focus off the button, so that pressing Enter twice loses nothing. */}
      <Form key={unmerged} action={unmerged ? t("Discard the unmerged work") : t("Remove the worktree")} submit={discard}>
        <p>{t("Its worktree and branch are removed.")}</p>
        <Problem text={unmerged ? t("It has work that is not merged, and that cannot be brought back.") : ""} />
      </Form>
    </Dialog>
  );
}
