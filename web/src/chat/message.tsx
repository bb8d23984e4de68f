import type { Signal } from "@preact/signals";
import type { Message, Part } from "../api/types";
import { t } from "../i18n";
import { Markdown } from "../markdown/markdown";
import type { Conversation } from "../state/conversation";
import { IconButton } from "../ui/buttons";
import { ReadAloud } from "../voice/speak";
import { checkpointsAt } from "./checkpoints";
import { Attachment, Fold, ToolCard } from "./tool";

function Request({ message: { info, parts } }: { message: Message }) {
  if (parts.some((part) => part.type === "compaction")) return <p class="divider">{t("Earlier messages were summarized")}</p>;
  const texts = parts.filter((part) => part.type === "text" && !part.synthetic);
  const files = parts.filter((part) => part.type === "file");
  if (texts.length + files.length === 0) return null;
  return (
    <div class="request">
      {!info.steers && (
        <IconButton icon="undo" label={t("Go back to before this message")} onClick={() => (checkpointsAt.value = info.id)} />
      )}
      <div class="bubble">
        <span class="unseen">{t("You")}: </span>
        {texts.map((part) => (
          <p class="verbatim" dir="auto">
            {part.text}
          </p>
        ))}
        {files.map((part) => (
          <Attachment part={part} />
        ))}
      </div>
    </div>
  );
}

function ReplyPart({ chat, part, summary }: { chat: Conversation; part: Part; summary: boolean }) {
  if (part.type === "tool") return <ToolCard chat={chat} part={part} />;
  if (part.type === "file") return <Attachment part={part} />;
  if (!part.text) return null;
  const growing = part.time !== undefined && !part.time.end;
  const text = <Markdown text={part.text} growing={growing} />;
  if (part.type === "text" && !summary) return text;
  return (
    <Fold chat={chat} id={part.id} plain summary={part.type === "text" ? t("Summary") : growing ? t("Thinking") + "…" : t("Thought")}>
      {text}
    </Fold>
  );
}

export function MessageView({ chat, message }: { chat: Conversation; message: Signal<Message> }) {
  const { info, parts } = message.value;
  if (info.role === "user") return <Request message={message.value} />;
  const stopped = info.error?.name === "MessageAbortedError";
  const answer = info.finish === "stop" && !info.summary ? parts.filter((part) => part.type === "text" && part.text) : [];
  return (
    <div class="reply">
      {parts.map((part) => (
        <ReplyPart key={part.id} chat={chat} part={part} summary={info.summary ?? false} />
      ))}
      {answer.length > 0 && <ReadAloud id={info.id} markdown={answer.map((part) => part.text).join("\n\n")} />}
      {info.error && <p class={stopped ? "hint" : "problem"}>{stopped ? t("Stopped.") : info.error.data.message}</p>}
    </div>
  );
}
