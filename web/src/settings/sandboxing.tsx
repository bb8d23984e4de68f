import * as api from "../api/routes";
import { rich, t } from "../i18n";
import { lastSession } from "../state/route";
import { ExternalLink } from "../ui/buttons";
import { Field, Form, Problem, TextField } from "../ui/form";
import { revealed, timeOfDay } from "../ui/format";
import { at } from "../ui/json";
import { useAction, useLoad } from "../ui/load";
import { ChoiceSetting, ListSetting, lockedHint, Section, type Editor } from "./editor";

function Switch({ editor, locked }: { editor: Editor; locked: boolean }) {
  const { run, error } = useAction();
  const isOn = (settings: unknown) => at(settings, "sandbox", "enabled") !== false;
  const inForce = isOn(editor.settings.effective);
  const on = locked ? inForce : isOn(editor.settings.global);
  const hint = lockedHint(t("The kernel keeps commands and file tools to this project and what you allow below."), locked);
  const source = inForce ? t("Here, a flag or another source switches it on.") : t("Here, a flag or another source switches it off.");
  const overruled = on === inForce ? "" : " " + source;
  return (
    <div class="switch-field">
      <Field label={t("Run agents in the sandbox")} hint={hint + overruled} error={error}>
        {(control) => (
          <button
            {...control}
            type="button"
            role="switch"
            aria-checked={on}
            disabled={locked}
            onClick={() => run(() => editor.save(["sandbox", "enabled"], !on))}
          />
        )}
      </Field>
      {!inForce && <p class="warning">{t("With no sandbox, a command that you allow can do anything that you can.")}</p>}
    </div>
  );
}

const mostEvents = 200;

function SessionLog({ sessionID }: { sessionID: string }) {
  const { value: sandbox, error, reload } = useLoad(() => api.sandbox(sessionID), []);
  if (!sandbox) return <Problem text={error} />;
  const events = sandbox.log.slice(-mostEvents).toReversed();
  return (
    <>
      <div class="row">
        <p class="grows hint">
          {t("Mode")}: {sandbox.mode}. {t("Network")}: {sandbox.network}.
          {sandbox.log.length > mostEvents && " " + t("The latest {count} events are shown.", { count: mostEvents })}
        </p>
        <button type="button" onClick={reload}>
          {t("Refresh")}
        </button>
      </div>
      <Problem text={sandbox.problem} />
      {events.length === 0 ? (
        <p class="hint">{t("Nothing has been reached, granted or refused.")}</p>
      ) : (
        <ul class="rows" aria-label={t("Sandbox log")}>
          {events.map(({ time, kind, target, detail }) => (
            <li>
              <span class="badge">{kind}</span>
              <span class="grows">
                <code>{revealed(target)}</code> <span class="hint">{revealed(detail ?? "")}</span>
              </span>
              <span class="hint">{timeOfDay(time)}</span>
            </li>
          ))}
        </ul>
      )}
      {Object.entries(sandbox.forwards).map(([port, url]) => (
        <p>{rich("Port {port} is at {address}", { port, address: <ExternalLink href={url}>{url}</ExternalLink> })}</p>
      ))}
      {sandbox.mode !== "off" && (
        <Form action={t("Forward")} submit={(value) => api.forward(sessionID, Number(value("port"))).then(reload)}>
          <TextField
            label={t("Port")}
            name="port"
            hint={t("Lets your browser reach a server that runs in this session's sandbox.")}
            required
          />
        </Form>
      )}
    </>
  );
}

export function Sandboxing({ editor }: { editor: Editor }) {
  const setting = (key: string) => ({ editor, keys: ["sandbox", key], locked: editor.settings.locked.includes(key) });
  const sessionID = lastSession.value;
  return (
    <>
      <Section title={t("Sandbox")}>
        <p class="hint">{t("A change holds from each session's next turn, which starts its sandbox afresh.")}</p>
        <Switch {...setting("enabled")} />
        <ChoiceSetting
          {...setting("network")}
          label={t("Network mode")}
          hint={t("What happens when a command connects to a host that is not allowed below.")}
          choices={[
            ["ask", t("Ask me")],
            ["deny", t("Deny")],
            ["allow", t("Allow")],
          ]}
        />
        <ListSetting
          {...setting("writable_paths")}
          label={t("Writable paths")}
          hint={t("Files and folders that commands may change, besides the project. ~ is your home folder.")}
          example="~/datasets"
        />
        <ListSetting
          {...setting("allowed_hosts")}
          label={t("Allowed hosts")}
          hint={t("Reached without asking: host, host:port, *.domain or localhost:PORT.")}
          example="git.example.org"
        />
      </Section>
      <Section title={t("This session's sandbox log")}>
        {sessionID ? <SessionLog sessionID={sessionID} /> : <p class="hint">{t("Open a session to see its log here.")}</p>}
      </Section>
    </>
  );
}
