import { useId } from "preact/hooks";
import * as api from "../api/routes";
import type { Answer, PermissionRequest, QuestionRequest, Waiting } from "../api/types";
import { ProposalButton } from "../host/controls";
import { contested } from "../host/state";
import { rich, t } from "../i18n";
import { Problem } from "../ui/form";
import { revealed } from "../ui/format";
import { Icon } from "../ui/icon";
import { fields, textAt } from "../ui/json";
import { useAction } from "../ui/load";

const focusComposer = () => document.getElementById("message")?.focus();

function Verbatim({ text }: { text: string }) {
  return (
    <pre class="output" tabIndex={0}>
      {revealed(text)}
    </pre>
  );
}

function Approval({ request }: { request: PermissionRequest }) {
  const { run, error } = useAction();
  const id = useId();
  const { permission, patterns, always, metadata } = request;
  const answer = (reply: Answer) => (event: MouseEvent) => {
    // The second half of a double click may land on the next request, which the user has not read.
    if (event.detail <= 1) run(() => api.answer(request.id, reply).then(focusComposer));
  };
  // A yes here would also write the hunks that were rejected in the editor.
  const partlyRejected = contested.value.includes(request.id);
  const subject = patterns.join("\n");
  const command = textAt(metadata.input, "command");
  const input = command ? [] : Object.entries(fields(metadata.input));
  return (
    <div class="waiting" role="group" aria-labelledby={id}>
      <p class="waiting-title" id={id}>
        <Icon name="shield" />
        {metadata.sandboxEscalation ? t("Your approval is needed") : t("Permission needed")}: {permission}
      </p>
      {metadata.reason && <p class="verbatim">{revealed(metadata.reason)}</p>}
      <Verbatim text={subject} />
      {command && command !== subject && <Verbatim text={"$ " + command} />}
      {input.length > 0 && (
        <details>
          <summary>{t("The whole call")}</summary>
          <Verbatim text={input.map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join("\n")} />
        </details>
      )}
      {always.length > 0 && (
        <p class="hint" id={`${id}-always`}>
          {rich("“Always” will allow {rules}", { rules: <code>{revealed(always.join(", "))}</code> })}
        </p>
      )}
      <Problem text={error} />
      <ProposalButton request={request} />
      <div class="actions">
        <button type="button" class="primary" disabled={partlyRejected} onClick={answer("once")}>
          {t("Allow once")}
        </button>
        {always.length > 0 && (
          <button type="button" aria-describedby={`${id}-always`} disabled={partlyRejected} onClick={answer("always")}>
            {t("Always")}
          </button>
        )}
        <button type="button" onClick={answer("reject")}>
          {t("Reject")}
        </button>
      </div>
    </div>
  );
}

function Question({ request }: { request: QuestionRequest }) {
  const { run, error } = useAction();
  const submit = async (data: FormData) => {
    const texts = (name: string) => data.getAll(name).flatMap((value) => (typeof value === "string" && value.trim() ? [value] : []));
    const answers = request.questions.map(({ multiple }, i) => {
      const [chosen, own] = [texts(`choice${i}`), texts(`own${i}`)];
      return multiple || own.length === 0 ? [...chosen, ...own] : own;
    });
    if (answers.some((each) => each.length === 0)) throw new Error(t("Answer each question, or dismiss them."));
    await api.reply(request.id, answers);
    focusComposer();
  };
  return (
    <form
      class="waiting"
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        run(() => submit(data));
      }}
    >
      {request.questions.map(({ question, options, multiple }, i) => (
        <fieldset>
          <legend class="waiting-title">{question}</legend>
          {options.map(({ label, description }) => (
            <label class="option">
              <input type={multiple ? "checkbox" : "radio"} name={`choice${i}`} value={label} />
              <span>
                {label} {description && <span class="hint">{description}</span>}
              </span>
            </label>
          ))}
          <input name={`own${i}`} aria-label={t("Your own answer")} placeholder={t("Your own answer")} autocomplete="off" />
        </fieldset>
      ))}
      <Problem text={error} />
      <div class="actions">
        <button class="primary">{t("Answer")}</button>
        <button type="button" onClick={() => run(() => api.dismiss(request.id))}>
          {t("Dismiss")}
        </button>
      </div>
    </form>
  );
}

/** Shows what waits for the user. It never takes the focus, so a key meant for something else approves nothing. */
export function Requests({ requests }: { requests: Waiting[] }) {
  return (
    <>
      {requests.map((each) =>
        "questions" in each ? <Question key={each.id} request={each} /> : <Approval key={each.id} request={each} />,
      )}
    </>
  );
}
