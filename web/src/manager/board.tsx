import { useId, useState } from "preact/hooks";
import * as api from "../api/routes";
import type { Job } from "../api/types";
import { Requests } from "../chat/requests";
import { counted, t } from "../i18n";
import { jobs, jobsProblem, waiting } from "../state/project";
import { chatLink } from "../state/route";
import { Badge } from "../ui/badge";
import { agentChoices, modelChoices } from "../ui/choices";
import { Dialog } from "../ui/dialog";
import { Tally } from "../ui/diff";
import { Form, Problem, SelectField, TextField } from "../ui/form";
import { dollars } from "../ui/format";
import { Icon } from "../ui/icon";
import { useAction, useLoad } from "../ui/load";
import { PageHead } from "../ui/page";
import { Discard, Review } from "./review";

const lanes = (): [string, Job["state"][]][] => [
  [t("Running"), ["queued", "preparing", "working"]],
  [t("Needs you"), ["waiting", "conflicted", "failed"]],
  [t("Finished"), ["done", "stopped", "merged"]],
];

interface Opened {
  dialog: "new" | "review" | "continue" | "discard";
  name?: string;
}

function Card({ job, open }: { job: Job; open: (opened: Opened) => void }) {
  const { name = "", state, sessionID } = job;
  const id = useId();
  const { run, error } = useAction();
  const active = ["queued", "preparing", "working", "waiting"].includes(state);
  const { value: changes } = useLoad(() => (active || state === "merged" ? Promise.resolve([]) : api.jobChanges(name)), [state]);
  const requests = waiting.value.filter((each) => sessionID && [each.sessionID, each.parentID].includes(sessionID));
  const button = (label: string, dialog: Opened["dialog"], kind?: string) => (
    <button type="button" class={kind} onClick={() => open({ dialog, name })}>
      {label}
    </button>
  );
  return (
    <article class="card" aria-labelledby={id}>
      <div class="row">
        <h3 id={id} class="subject">
          {sessionID ? <a href={chatLink(sessionID)}>{name}</a> : name}
        </h3>
        <Badge state={state} />
      </div>
      <p class="excerpt">{job.prompt}</p>
      {job.detail && requests.length === 0 && <p class={state === "failed" || state === "conflicted" ? "problem" : "hint"}>{job.detail}</p>}
      <p class="row hint">
        <code class="subject">{job.branch}</code>
        {changes?.length ? (
          <span>
            {counted(changes.length, "{count} file", "{count} files")} <Tally files={changes} />
          </span>
        ) : null}
        <span>{dollars(job.cost)}</span>
      </p>
      <Requests requests={requests} />
      <Problem text={error} />
      <div class="actions">
        {state !== "merged" && button(t("Review"), "review", state === "done" ? "primary" : undefined)}
        {state === "conflicted" && (
          <button type="button" class="primary" onClick={() => run(() => api.continueJob(name, ""))}>
            {t("Ask it to resolve")}
          </button>
        )}
        {active ? (
          <button type="button" onClick={() => run(() => api.stopJob(name))}>
            {t("Stop")}
          </button>
        ) : (
          <>
            {button(t("Continue"), "continue")}
            {button(t("Discard"), "discard", "quiet")}
          </>
        )}
      </div>
    </article>
  );
}

function NewJob({ onClose }: { onClose: () => void }) {
  const start = async (value: (name: string) => string) => {
    await api.startJob({
      prompt: value("prompt"),
      name: value("name"),
      agent: value("agent"),
      model: value("model"),
      check: value("check"),
    });
    onClose();
  };
  return (
    <Dialog title={t("New agent")} onClose={onClose}>
      <Form action={t("Start")} submit={start}>
        <TextField
          label={t("Task")}
          name="prompt"
          kind="lines"
          hint={t("It starts from your last commit, in a worktree and sandbox of its own.")}
          required
        />
        <TextField label={t("Name")} name="name" hint={t("For its branch. Leave it empty to have one made from the task.")} />
        <div class="pair">
          <SelectField label={t("Agent")} name="agent" choices={[["", t("Default")], ...agentChoices()]} />
          <SelectField label={t("Model")} name="model" choices={[["", t("Default")], ...modelChoices()]} />
        </div>
        <TextField label={t("Check")} name="check" hint={t("A command that must pass before it counts as done, if you want one.")} />
      </Form>
    </Dialog>
  );
}

export function Board() {
  const [opened, open] = useState<Opened>();
  const close = () => open(undefined);
  const all = jobs.value;
  const name = opened?.name ?? "";
  return (
    <>
      <PageHead title={t("Agent Manager")}>
        {all.length > 0 && (
          <span class="hint total">{t("{cost} in all", { cost: dollars(all.reduce((sum, job) => sum + job.cost, 0)) })}</span>
        )}
        <button type="button" class="primary" onClick={() => open({ dialog: "new" })}>
          <Icon name="plus" />
          {t("New agent")}
        </button>
      </PageHead>
      <div class="page">
        <Problem text={jobsProblem.value} />
        {all.length === 0 ? (
          <div class="welcome">
            <h2>{t("Run several agents at once")}</h2>
            <p class="hint">{t("Each works on a branch of its own. Your checkout changes only when you merge.")}</p>
          </div>
        ) : (
          <div class="lanes">
            {lanes().map(([title, states]) => {
              const inLane = all.filter((job) => states.includes(job.state));
              return (
                <section class="lane" aria-label={title}>
                  <h2>
                    {title} <span class="hint">{inLane.length}</span>
                  </h2>
                  {inLane.map((job) => (
                    <Card key={job.name} job={job} open={open} />
                  ))}
                </section>
              );
            })}
          </div>
        )}
      </div>
      {opened?.dialog === "new" && <NewJob onClose={close} />}
      {opened?.dialog === "review" && <Review name={name} onClose={close} />}
      {opened?.dialog === "discard" && <Discard name={name} onClose={close} />}
      {opened?.dialog === "continue" && (
        <Dialog title={t("Continue {name}", { name })} onClose={close}>
          <Form action={t("Send")} submit={(value) => api.continueJob(name, value("text")).then(close)}>
            <TextField label={t("Message")} name="text" kind="lines" hint={t("Leave it empty to repeat a task that never ran.")} />
          </Form>
        </Dialog>
      )}
    </>
  );
}
