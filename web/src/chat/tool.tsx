import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Part } from "../api/types";
import { actionOf, frameOf, isBrowserCall } from "../browser/steps";
import { t } from "../i18n";
import type { Conversation } from "../state/conversation";
import { chatLink } from "../state/route";
import { Patch } from "../ui/diff";
import { Icon } from "../ui/icon";
import { at, textAt } from "../ui/json";

/** A card that opens. Its content exists only while it is open. */
export function Fold(props: {
  chat: Conversation;
  id: string;
  usual?: boolean;
  plain?: boolean;
  summary: ComponentChildren;
  children: ComponentChildren;
}) {
  const [chosen, setChosen] = useState(props.chat.toggled.get(props.id));
  const open = chosen ?? props.usual ?? false;
  return (
    <details class={props.plain ? "fold plain" : "fold"} open={open}>
      <summary
        onClick={(event) => {
          event.preventDefault();
          props.chat.toggled.set(props.id, !open);
          setChosen(!open);
        }}
      >
        <Icon name="chevron" />
        {props.summary}
      </summary>
      {open && props.children}
    </details>
  );
}

/** Shows an image that the part itself holds, and only the name of anything else. */
export function Attachment({ part }: { part: Pick<Part, "url" | "filename"> }) {
  const name = part.filename ?? t("Attachment");
  return part.url?.startsWith("data:image/") ? <img class="attachment" src={part.url} alt={name} /> : <span class="chip">{name}</span>;
}

const verbs = () =>
  new Map(
    Object.entries({
      bash: t("Run"),
      read: t("Read"),
      write: t("Write"),
      edit: t("Edit"),
      apply_patch: t("Patch"),
      glob: t("Find"),
      grep: t("Search"),
      task: t("Delegate"),
      todowrite: t("To-dos"),
      question: t("Ask"),
    }),
  );

/** Returns the part of a call's input that says most about it. */
function subjectOf(input: unknown) {
  return ["command", "filePath", "pattern", "description", "target", "url", "name", "query"].map((key) => textAt(input, key)).find(Boolean);
}

// eslint-disable-next-line no-control-regex -- a terminal's color codes start with the escape character
const withoutColors = (output: string) => output.replace(/\x1b\[[\d;?]*[A-Za-z]/g, "");

function Output({ text }: { text: string }) {
  return text ? (
    <pre class="output" tabIndex={0}>
      {withoutColors(text)}
    </pre>
  ) : null;
}

export function ToolCard({ chat, part }: { chat: Conversation; part: Part }) {
  const { state, tool = "" } = part;
  if (!state) return null;
  // A call that a kill cut short stays "running" in the record.
  const running =
    state.status === "running" && chat.status.value.type !== "idle" && chat.messages.value.at(-1)?.peek().info.id === part.messageID;
  const exit = at(state.metadata, "exit");
  const failure = state.status === "error" ? t("Failed") : typeof exit === "number" && exit !== 0 ? t("Exit {code}", { code: exit }) : "";
  const diff = textAt(state.metadata, "diff");
  const live = textAt(state.metadata, "output");
  const command = textAt(state.input, "command");
  const subagent = tool === "task" && textAt(state.metadata, "sessionId");
  const summary = (
    <>
      <span class="verb">{isBrowserCall(part) ? t("Browser") : (verbs().get(tool) ?? tool)}</span>
      <code class="subject">{command || state.title || (isBrowserCall(part) ? actionOf(part) : subjectOf(state.input))}</code>
      {running && <Icon name="spinner" label={t("Running")} />}
      {!running && state.status === "running" && <span class="hint">{t("Interrupted")}</span>}
      {failure ? <span class="bad">{failure}</span> : state.status === "completed" && <Icon name="check" label={t("Done")} />}
    </>
  );
  return (
    <Fold
      chat={chat}
      id={part.id}
      summary={summary}
      usual={Boolean(diff || failure || (isBrowserCall(part) && state.attachments) || (running && (live || subagent)))}
    >
      {command && <Output text={"$ " + command} />}
      {!command && !diff && !isBrowserCall(part) && <Output text={JSON.stringify(state.input, null, 2)} />}
      {diff ? <Patch patch={diff} /> : <Output text={state.error ?? state.output ?? live} />}
      {diff && at(state.metadata, "truncated") === true && <p class="hint">{t("This diff is cut short. Checkpoints has all of it.")}</p>}
      {state.attachments?.map((each) => (
        <Attachment part={each} />
      ))}
      {frameOf(part) && <Attachment part={{ url: frameOf(part), filename: t("Screenshot") }} />}
      {subagent && (
        <p>
          <a href={chatLink(subagent)}>{t("Open the subagent's session")}</a>
        </p>
      )}
    </Fold>
  );
}
