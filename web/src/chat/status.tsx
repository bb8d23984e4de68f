import { useEffect } from "preact/hooks";
import * as api from "../api/routes";
import type { Todo } from "../api/types";
import { sandboxState } from "../host/sandbox-state";
import { meters } from "../host/state";
import { t } from "../i18n";
import type { Conversation } from "../state/conversation";
import { models, project } from "../state/project";
import { compact, dollars } from "../ui/format";
import { Icon, type IconName } from "../ui/icon";
import { useLoad } from "../ui/load";

const marks = (): Record<Todo["status"], [IconName, string]> => ({
  pending: ["circle", t("To do")],
  in_progress: ["chevron", t("In progress")],
  completed: ["check", t("Done")],
  cancelled: ["close", t("Cancelled")],
});

export function Todos({ chat }: { chat: Conversation }) {
  const todos = chat.todos.value;
  if (todos.length === 0) return null;
  const open = todos.filter(({ status }) => status === "pending" || status === "in_progress");
  const current = open.find(({ status }) => status === "in_progress") ?? open[0];
  return (
    <details class="fold todos">
      <summary>
        <Icon name="chevron" />
        <span class="verb">
          {t("To-dos")} {todos.length - open.length}/{todos.length}
        </span>
        <span class="subject">{current?.content}</span>
      </summary>
      <ul>
        {todos.map(({ content, status }) => (
          <li class={status}>
            <Icon name={marks()[status][0]} label={marks()[status][1]} />
            {content}
          </li>
        ))}
      </ul>
    </details>
  );
}

function SandboxBadge({ chat }: { chat?: Conversation }) {
  const { value } = useLoad(() => api.sandboxSupport(chat?.sessionID), [chat, project.value]);
  useEffect(() => {
    if (value) meters.sandbox.value = sandboxState(value);
  }, [value]);
  if (!value) return <span />;
  const confined = sandboxState(value) === "on";
  return (
    <a href="#/settings/sandboxing" class={confined ? undefined : "bad"} title={value.reason}>
      <Icon name="shield" />
      {confined ? t("Sandboxed") : value.enabled ? t("Sandbox unavailable") : t("No sandbox")}
    </a>
  );
}

function Usage({ chat }: { chat: Conversation }) {
  const last = chat.lastStep.value;
  const infos = chat.messages.value.map((each) => each.peek().info);
  const { value: delegated = 0 } = useLoad(() => api.subagentCost(chat.sessionID), [chat.status.value.type]);
  const cost = infos.reduce((sum, info) => sum + (info.copied ? 0 : (info.cost ?? 0)), delegated);
  useEffect(() => void (meters.cost.value = dollars(cost)), [cost, chat]);
  const tokens = (last?.summary ? last.tokens?.output : last?.tokens?.total) ?? 0;
  const ref = [last?.providerID, last?.modelID].join("/");
  const size = [chat.model.value, ...(models.value ?? [])].find((model) => model?.ref === ref)?.context;
  return (
    <>
      <span class="context">
        {size ? <meter aria-label={t("Context used")} value={tokens} max={size} high={size * 0.8} /> : null}
        {size ? `${compact(tokens)} / ${compact(size)}` : t("{count} tokens", { count: compact(tokens) })}
      </span>
      <span>
        <span class="unseen">{t("Cost")}: </span>
        {dollars(cost)}
      </span>
    </>
  );
}

export function Meters({ chat }: { chat?: Conversation }) {
  return (
    <div class="meters">
      <SandboxBadge chat={chat} />
      {chat && <Usage chat={chat} />}
    </div>
  );
}

/** What follows the last message: messages on their way, notices, and what the agent is doing. */
export function Progress({ chat, needsUser }: { chat: Conversation; needsUser: boolean }) {
  const { type, attempt = 0, message = "", fallback } = chat.status.value;
  const failure = chat.failure.value;
  const shownAlready = chat.messages.value.at(-1)?.peek().info.error?.data.message === failure;
  const retry = fallback
    ? t("Trying again with {model} (attempt {attempt}): {error}", { model: fallback, attempt, error: message })
    : t("Trying again (attempt {attempt}): {error}", { attempt, error: message });
  const doing = type === "retry" ? retry : t("Working") + "…";
  return (
    <>
      {chat.outbox.value.map((text) => (
        <div class="request">
          <p class="bubble unsent verbatim">{text}</p>
        </div>
      ))}
      <div class="progress" role="status">
        {chat.notes.value.map(({ text, problem }) => (
          <p class={problem ? "warning" : "hint"}>{text}</p>
        ))}
        {failure && <p class={shownAlready ? "unseen" : "problem"}>{failure}</p>}
        {type === "idle" || needsUser ? (
          <p class="unseen">{needsUser ? t("The agent is waiting for your answer.") : t("The agent is idle.")}</p>
        ) : (
          <p class="hint doing">
            <Icon name="spinner" />
            {doing}
          </p>
        )}
      </div>
    </>
  );
}
