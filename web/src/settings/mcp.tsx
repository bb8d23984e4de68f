import { useEffect, useState } from "preact/hooks";
import * as api from "../api/routes";
import type { SignInStep } from "../api/types";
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
  const button = (label: string, name: string, act: (name: string) => Promise<unknown>) => (
    <button type="button" aria-label={`${label} ${name}`} onClick={() => action.run(() => act(name).finally(reload))}>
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
      <Section title="MCP servers">
        {servers?.length === 0 && <p class="hint">There are none yet.</p>}
        <ul class="rows">
          {servers?.map(({ name, status, error: problem }) => (
            <li key={name}>
              <div class="grows">
                <strong>{name}</strong> <span class={`badge ${status}-badge`}>{status.replace("_", " ")}</span>
                <p class="hint">{problem}</p>
              </div>
              {status === "needs_auth" && button("Sign in to", name, signIn)}
              {status === "connected" && button("Disconnect", name, api.disconnectMcp)}
              {(status === "failed" || status === "disabled") && button("Connect", name, api.connectMcp)}
              {at(editor.settings.own, "mcp", name) !== undefined && (
                <IconButton icon="trash" label={`Remove ${name}`} onClick={() => action.run(() => editor.save(["mcp", name]))} />
              )}
            </li>
          ))}
        </ul>
        {step?.url && (
          <p role="status">
            Continue on <ExternalLink href={step.url}>the server's sign-in page</ExternalLink>.
          </p>
        )}
        <Problem text={error ?? action.error} />
      </Section>
      <Section title="Add a server">
        <Form action="Add the server" submit={add}>
          <TextField label="Name" name="name" required />
          <TextField label="URL or program" name="target" hint="A program runs in a sandbox of its own." required />
          <TextField label="Arguments" name="arguments" kind="lines" hint="For a program, one on each line." />
        </Form>
      </Section>
    </>
  );
}
