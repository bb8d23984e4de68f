import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Requests } from "../chat/requests";
import { t } from "../i18n";
import { useConversation } from "../state/conversation";
import { waiting } from "../state/project";
import { chatLink } from "../state/route";
import { Problem } from "../ui/form";
import { Icon } from "../ui/icon";
import { PageHead } from "../ui/page";
import { stepsOf, type Step } from "./steps";

function Steps({ steps, current, choose }: { steps: Step[]; current: Step; choose: (step: Step) => void }) {
  const list = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => {
    const [box, item] = [list.current, list.current?.querySelector<HTMLElement>("[aria-current]")];
    if (box && item && current === steps.at(-1)) box.scrollTop = item.offsetTop;
  }, [current.id]);
  return (
    <ol class="browser-steps" ref={list} aria-label={t("Steps")}>
      {steps.map((step) => (
        <li key={step.id}>
          <button type="button" class="quiet" aria-current={step === current ? "step" : undefined} onClick={() => choose(step)}>
            <span class="subject" dir="ltr">
              {step.title}
            </span>
            {step.running && <Icon name="spinner" label={t("Running")} />}
            {step.failed && <span class="bad">{t("Failed")}</span>}
            {step.errors > 0 && <span class="bad">{t("Errors: {count}", { count: step.errors })}</span>}
          </button>
        </li>
      ))}
    </ol>
  );
}

/** Shows what the agent's browser showed, step by step. It follows the latest until an earlier one is chosen. */
export function BrowserPanel({ sessionID }: { sessionID: string }) {
  const chat = useConversation(sessionID);
  const [chosen, setChosen] = useState<string>();
  const steps = stepsOf(chat);
  const current = steps.find(({ id }) => id === chosen) ?? steps.at(-1);
  return (
    <>
      <PageHead title={t("Browser")}>
        <a href={chatLink(sessionID)}>{t("Back to the chat")}</a>
      </PageHead>
      <div class="page browser">
        {!chat.info.value && chat.failure.value && <Problem text={chat.failure.value} />}
        <Requests requests={waiting.value.filter((each) => chat.includes(each.sessionID))} />
        {chat.info.value && !current && <p class="welcome hint">{t("The agent has not used the browser in this session.")}</p>}
        {current && (
          <div class="browser-layout">
            <figure class="browser-window">
              <figcaption dir="ltr">{current.address}</figcaption>
              {current.picture && <img src={current.picture} alt={t("Screenshot")} />}
            </figure>
            <Steps steps={steps} current={current} choose={(step) => setChosen(step === steps.at(-1) ? undefined : step.id)} />
            {current.text && (
              <pre class="output" tabIndex={0} dir="ltr">
                {current.text}
              </pre>
            )}
          </div>
        )}
      </div>
    </>
  );
}
