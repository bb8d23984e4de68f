import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import * as api from "../api/routes";
import { FocusChip } from "../host/controls";
import { host, mayFocus } from "../host/host";
import { t } from "../i18n";
import type { Conversation } from "../state/conversation";
import { attempt } from "../state/notices";
import { models, project } from "../state/project";
import { IconButton } from "../ui/buttons";
import { agentChoices, modelChoices } from "../ui/choices";
import { Options, type Choice } from "../ui/form";
import { Icon } from "../ui/icon";
import { Dictate } from "../voice/dictate";
import { draftOf, readFile } from "./draft";
import { EnhanceButton } from "./enhance";
import { send, type Choices } from "./send";
import { useSuggestions } from "./suggestions";
import { Attachment } from "./tool";

function Picker(props: { label: string; value: string; choices: Choice[]; onPick: (value: string) => void }) {
  return (
    <select
      class="quiet"
      aria-label={props.label}
      title={props.label}
      value={props.value}
      onChange={(event) => props.onPick(event.currentTarget.value)}
    >
      <Options choices={props.choices} current={props.value} />
    </select>
  );
}

/** Shows what the next turn will use: what was picked, else the session's last, else the default. */
function Pickers({ chat, picked, onPick }: { chat?: Conversation; picked: Choices; onPick: (picked: Choices) => void }) {
  const request = chat?.messages.value.findLast((each) => each.peek().info.model?.modelID)?.peek().info;
  const last = request?.afterwards ?? request;
  const model = picked.model ?? (last?.model ? `${last.model.providerID}/${last.model.modelID}` : (project.value?.model ?? ""));
  const variants = models.value?.find(({ ref }) => ref === model)?.variants ?? [];
  const unset: Choice[] = model ? [] : [["", t("Default model")]];
  return (
    <div class="pickers">
      <Picker
        label={t("Agent")}
        value={picked.agent ?? last?.agent ?? project.value?.agent ?? ""}
        choices={agentChoices()}
        onPick={(agent) => onPick({ ...picked, agent })}
      />
      <Picker
        label={t("Model")}
        value={model}
        choices={[...unset, ...modelChoices()]}
        onPick={(ref) => onPick({ agent: picked.agent, model: ref })}
      />
      {variants.length > 0 && (
        <Picker
          label={t("Effort")}
          value={picked.variant ?? (picked.model ? "" : (last?.model?.variant ?? ""))}
          choices={[["", t("Automatic")], ...variants.map((name) => [name, name] as const)]}
          onPick={(variant) => onPick({ ...picked, model, variant })}
        />
      )}
    </div>
  );
}

export function Composer({ chat }: { chat?: Conversation }) {
  const sessionID = chat?.sessionID ?? "";
  const draft = draftOf(sessionID);
  const { text, files } = draft.value;
  const box = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const [caret, setCaret] = useState(0);
  const [picked, setPicked] = useState<Choices>({});
  const busy = chat !== undefined && chat.status.value.type !== "idle";
  const empty = !text.trim() && files.length === 0;

  const typed = (area: HTMLTextAreaElement) => {
    draft.value = { ...draft.value, text: area.value };
    setCaret(area.selectionStart);
  };
  const suggestions = useSuggestions(text.slice(0, caret), chat?.info.value?.directory, (word, replacement) => {
    box.current?.setRangeText(replacement + " ", caret - word.length, caret, "end");
    if (box.current) typed(box.current);
  });
  const attach = (chosen: FileList | null | undefined) => {
    const reads = [...(chosen ?? [])].map(readFile);
    attempt(async () => {
      const read = await Promise.all(reads);
      draft.value = { ...draft.value, files: [...draft.value.files, ...read] };
    });
  };
  const dictated = (words: string) => {
    const area = box.current;
    if (!area) return;
    const at = area.selectionEnd;
    area.setRangeText(/\S/.test(area.value.charAt(at - 1)) ? " " + words : words, at, at, "end");
    area.focus();
    typed(area);
  };
  const stop = () => chat && attempt(() => api.abort(chat.sessionID));
  const submit = () => {
    if (empty) return;
    const sent = draft.value;
    draft.value = { text: "", files: [] };
    attempt(() => send(chat, sent, picked));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.isComposing || event.shiftKey) return;
    if (suggestions.onKey(event.key)) event.preventDefault();
    else if (event.key === "Escape" && busy) stop();
    else if (event.key === "Enter") {
      event.preventDefault();
      submit();
    }
  };

  useEffect(() => {
    if (mayFocus()) box.current?.focus();
  }, []);
  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = "";
    if (text) box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  return (
    <div
      class="composer"
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer?.files.length) event.preventDefault();
        attach(event.dataTransfer?.files);
      }}
    >
      {suggestions.list}
      <FocusChip />
      {files.length > 0 && (
        <ul class="attached">
          {files.map((file) => (
            <li>
              <Attachment part={{ url: file.url, filename: file.name }} />
              <IconButton
                icon="close"
                label={t("Remove {name}", { name: file.name })}
                onClick={() => (draft.value = { text, files: files.filter((each) => each !== file) })}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        ref={box}
        id="message"
        dir={text ? "auto" : undefined}
        rows={1}
        value={text}
        aria-label={t("Message")}
        aria-autocomplete="list"
        {...suggestions.attributes}
        placeholder={busy ? t("Steer the agent…") : t("Ask · @ files · / commands")}
        onInput={(event) => typed(event.currentTarget)}
        onKeyUp={(event) => setCaret(event.currentTarget.selectionStart)}
        onClick={(event) => setCaret(event.currentTarget.selectionStart)}
        onKeyDown={onKeyDown}
        onPaste={(event) => {
          // An office program copies a picture of the text along with it.
          if (event.clipboardData?.files.length && !event.clipboardData.types.includes("text/plain")) {
            event.preventDefault();
            attach(event.clipboardData.files);
          }
        }}
      />
      <div class="composer-bar">
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={(event) => {
            attach(event.currentTarget.files);
            event.currentTarget.value = "";
          }}
        />
        <IconButton icon="attach" label={t("Attach an image or file")} onClick={() => chooser.current?.click()} />
        <EnhanceButton draft={draft} />
        {!host && <Dictate onText={dictated} />}
        <Pickers chat={chat} picked={picked} onPick={setPicked} />
        {busy && (
          <button type="button" class="square" aria-label={t("Stop")} title={t("Stop") + " (Esc)"} onClick={stop}>
            <Icon name="stop" />
          </button>
        )}
        <button
          type="button"
          class="primary square"
          aria-label={t("Send")}
          title={t("Send") + " (Enter)"}
          aria-disabled={empty}
          onClick={submit}
        >
          <Icon name="send" />
        </button>
      </div>
    </div>
  );
}
