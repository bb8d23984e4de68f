import type { Signal } from "@preact/signals";
import { useState } from "preact/hooks";
import * as api from "../api/routes";
import { mayFocus } from "../host/host";
import { t } from "../i18n";
import { attempt } from "../state/notices";
import { IconButton } from "../ui/buttons";
import { useLifetime } from "../ui/load";
import type { Draft } from "./draft";

/** Has a model rewrite the draft. Until the user edits the result, the same button takes it back. */
export function EnhanceButton({ draft }: { draft: Signal<Draft> }) {
  const lifetime = useLifetime();
  const [running, setRunning] = useState<AbortController>();
  const [last, setLast] = useState<{ original: string; enhanced: string }>();
  const { text } = draft.value;
  const setText = (text: string) => {
    draft.value = { ...draft.value, text };
    if (mayFocus()) document.getElementById("message")?.focus();
  };
  const enhance = async () => {
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, lifetime]);
    setRunning(controller);
    try {
      const enhanced = await api.enhancePrompt(text, signal);
      // What was typed or sent meanwhile outranks it.
      if (draft.value.text !== text) return;
      setLast({ original: text, enhanced });
      setText(enhanced);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      setRunning(undefined);
    }
  };
  if (running) return <IconButton icon="spinner" label={t("Stop")} onClick={() => running.abort()} />;
  if (last?.enhanced === text) return <IconButton icon="undo" label={t("Restore my wording")} onClick={() => setText(last.original)} />;
  // A command or a shell line must stay as it was typed.
  if (!text.trim() || /^[/!]/.test(text)) return null;
  return <IconButton icon="sparkle" label={t("Enhance prompt")} onClick={() => attempt(enhance)} />;
}
