import { useEffect, useRef, useState } from "preact/hooks";
import * as api from "../api/routes";
import { readFile } from "../chat/draft";
import { t } from "../i18n";
import { attempt, messageOf, notify } from "../state/notices";
import { project } from "../state/project";
import { IconButton } from "../ui/buttons";
import { Icon } from "../ui/icon";
import { record } from "./record";
import { stopReading } from "./speak";

type State = { is: "idle" | "opening" | "transcribing" } | { is: "listening"; stop: () => void } | { is: "failed"; wav: Blob };

/** The microphone button. What is said goes to onText, and only the user sends it. */
export function Dictate({ onText }: { onText: (text: string) => void }) {
  const [state, setState] = useState<State>({ is: "idle" });
  const run = useRef(new AbortController());
  const discard = () => {
    run.current.abort();
    run.current = new AbortController();
    setState({ is: "idle" });
  };
  useEffect(() => () => run.current.abort(), []);

  const transcribe = async (wav: Blob) => {
    const { signal } = run.current;
    setState({ is: "transcribing" });
    try {
      const { url } = await readFile(new File([wav], "speech.wav"));
      onText((await api.transcribe(url.slice(url.indexOf(",") + 1), signal)).text);
      setState({ is: "idle" });
    } catch (error) {
      if (signal.aborted) return;
      setState({ is: "failed", wav });
      throw error;
    }
  };

  const listen = async () => {
    if (!project.value?.dictation) project.value = await api.project();
    if (!project.value.dictation) {
      notify(t("To dictate, set {setting} to a Whisper-compatible server.", { setting: "experimental.speech_to_text_base_url" }), true);
      return;
    }
    if (!isSecureContext) throw new Error(t("The microphone works only on localhost or over HTTPS."));
    const { signal } = run.current;
    stopReading();
    setState({ is: "opening" });
    const { stop, wav } = await record().catch((error: unknown) => {
      setState({ is: "idle" });
      throw new Error(t("The microphone cannot be used: {reason}", { reason: messageOf(error) }));
    });
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    else setState({ is: "listening", stop });
    const recorded = await wav;
    if (!signal.aborted) await transcribe(recorded);
  };

  const press = () => {
    if (state.is === "idle") attempt(listen);
    if (state.is === "listening") state.stop();
    if (state.is === "failed") attempt(() => transcribe(state.wav));
  };
  const [icon, label] = (
    {
      idle: ["microphone", t("Dictate")],
      opening: ["spinner", t("Opening the microphone…")],
      listening: ["microphone", t("Finish dictating")],
      transcribing: ["spinner", t("Transcribing…")],
      failed: ["undo", t("Try again")],
    } as const
  )[state.is];
  return (
    <>
      <button
        type="button"
        class={state.is === "listening" ? "square listening" : "quiet square"}
        aria-label={label}
        title={label}
        onClick={press}
      >
        <Icon name={icon} />
      </button>
      {state.is !== "idle" && <IconButton icon="close" label={t("Discard")} onClick={discard} />}
    </>
  );
}
