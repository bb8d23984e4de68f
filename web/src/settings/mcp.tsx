import { useEffect, useState } from "preact/hooks";
import * as api from "../api/routes";
import type { SignInStep } from "../api/types";
import { t } from "../i18n";
import { Badge } from "../ui/badge";
import { ExternalLink, IconButton } from "../ui/buttons";
import { Form, Problem, TextField } from "../ui/form";
import { at } from "../ui/json";
import { useAction, useLifetime, useLoad } from "../ui/load";
import { Section, type Editor } from "./editor";

export function McpServers({ editor }: { editor: Editor }) {
  const { value: servers, error, reload } = useLoad(api.mcpServers, [editor.settings]);
  const action = useAction();
  const [step, setStep] = useState<SignInStep>();
  const lifetime = useLifetime();
  useEffect(() => {
    if (!servers?.some(({ status }) => status === "starting")) return;
    const timer = setTimeout(reload, 500);
    return () => clearTimeout(timer);
  }, [servers]);
  const button = (label: string, name: string, act: (name: string) => Promise<unknown>, spoken = `${label} ${name}`) => (
    <button type="button" aria-label={spoken} onClick={() => action.run(() => act(name).finally(reload))}>
      {label}
    </button>
  );
  const signIn = (name: string) => api.signInMcp(name, setStep, lifetime).finally(() => setStep(undefined));
  const add = (value: (name: string) => string) => {
    const target = value("target");
    const command = [target, ...value("arguments").split(/\r?\n/).filter(Boolean)];
    return editor.save(["mcp", value("name")], /^https?:\/\//.test(target) ? { type: "remote", url: target } : { type: "local", command });
  };
  return (
    <>
      <Section title={t("MCP servers")}>
        {servers?.length === 0 && <p class="hint">{t("There are none.")}</p>}
        <ul class="rows">
          {servers?.map(({ name, status, error: problem }) => (
            <li key={name}>
              <div class="grows">
                <strong>{name}</strong> <Badge state={status} />
                <p class="hint verbatim">{problem}</p>
              </div>
              {status === "needs_auth" && button(t("Sign in"), name, signIn, t("Sign in to {name}", { name }))}
              {status === "connected" && button(t("Disconnect"), name, api.disconnectMcp)}
              {(status === "failed" || status === "disabled") && button(t("Connect"), name, api.connectMcp)}
              {at(editor.settings.own, "mcp", name) !== undefined && (
                <IconButton
                  icon="trash"
                  label={t("Remove {name}", { name })}
                  onClick={() => action.run(() => editor.save(["mcp", name]))}
                />
              )}
            </li>
          ))}
        </ul>
        {step?.url && (
          <p role="status">
            <ExternalLink href={step.url}>{t("Continue on the sign-in page")}</ExternalLink>
          </p>
        )}
        <Problem text={error ?? action.error} />
      </Section>
      <Section title={t("Add a server")}>
        <Form action={t("Add a server")} submit={add}>
          <TextField label={t("Name")} name="name" required />
          <TextField label={t("URL or program")} name="target" hint={t("A program runs in a sandbox of its own.")} required />
          <TextField label={t("Arguments")} name="arguments" kind="lines" hint={t("For a program, one on each line.")} />
        </Form>
      </Section>
    </>
  );
}
