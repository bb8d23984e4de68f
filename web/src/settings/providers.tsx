import { useState } from "preact/hooks";
import * as api from "../api/routes";
import type { Provider, SignInStep } from "../api/types";
import { t } from "../i18n";
import { notify } from "../state/notices";
import { loadProject } from "../state/project";
import { Badge } from "../ui/badge";
import { ExternalLink } from "../ui/buttons";
import { Dialog } from "../ui/dialog";
import { Form, Problem, TextField } from "../ui/form";
import { useAction, useLifetime, useLoad } from "../ui/load";
import { Section, type Editor } from "./editor";

function SignIn({ provider, onClose, onDone }: { provider: Provider; onClose: () => void; onDone: () => void }) {
  const [step, setStep] = useState<SignInStep>();
  const lifetime = useLifetime();
  const { run, error } = useAction();
  const signIn = async (method: "key" | "browser" | "device", key?: string) => {
    try {
      await api.signIn(provider.id, { method, key }, setStep, lifetime);
    } finally {
      setStep(undefined);
    }
    notify(t("Connected to {name}.", { name: provider.name }));
    onDone();
  };
  const offers = (method: string) => provider.methods.includes(method);
  return (
    <Dialog title={t("Sign in to {name}", { name: provider.name })} onClose={onClose}>
      {(["browser", "device"] as const).filter(offers).map((method) => (
        <button type="button" onClick={() => run(() => signIn(method))}>
          {method === "browser" ? t("Sign in with a browser") : t("Sign in with a code")}
        </button>
      ))}
      {step?.url && (
        <p role="status">
          <ExternalLink href={step.url}>{t("Continue on the sign-in page")}</ExternalLink>
          {step.code && " · " + t("Your code is {code}", { code: step.code })}
        </p>
      )}
      <Problem text={error} />
      {offers("key") && (
        <Form action={t("Save the key")} submit={(value) => signIn("key", value("key"))}>
          <TextField
            label={t("API key")}
            name="key"
            kind="password"
            hint={t("It is stored on this computer, and never shown again.")}
            required
          />
        </Form>
      )}
    </Dialog>
  );
}

export function Providers({ editor }: { editor: Editor }) {
  const { value: providers = [], error, reload } = useLoad(api.providers, [editor.settings]);
  const action = useAction();
  const [filter, setFilter] = useState("");
  const [connecting, setConnecting] = useState<Provider>();
  const changed = () => {
    setConnecting(undefined);
    reload();
    loadProject();
  };
  const matching = providers.filter(({ id, name }) => `${id} ${name}`.toLowerCase().includes(filter.toLowerCase()));
  const addServer = (value: (name: string) => string) =>
    editor.save(["provider", value("id")], {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: value("url") },
      models: { [value("model")]: {} },
    });
  return (
    <>
      <Section title={t("Providers")}>
        <input
          type="search"
          aria-label={t("Filter providers")}
          placeholder={t("Filter providers")}
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <Problem text={error ?? action.error} />
        <ul class="rows limited">
          {matching.map((provider) => (
            <li key={provider.id}>
              <span class="grows">
                {provider.name} {provider.through && <span class="hint">{t("through {source}", { source: provider.through })}</span>}
              </span>
              {provider.through && <Badge state="connected" />}
              {provider.through && (
                <button
                  type="button"
                  class="quiet"
                  aria-label={t("Sign out of {name}", { name: provider.name })}
                  onClick={() => action.run(() => api.signOut(provider.id).then(changed))}
                >
                  {t("Sign out")}
                </button>
              )}
              {provider.methods.length > 0 && (
                <button type="button" aria-label={t("Sign in to {name}", { name: provider.name })} onClick={() => setConnecting(provider)}>
                  {t("Sign in")}
                </button>
              )}
            </li>
          ))}
        </ul>
        {connecting && <SignIn provider={connecting} onClose={() => setConnecting(undefined)} onDone={changed} />}
      </Section>
      <Section title={t("Add an OpenAI-compatible server")}>
        <Form action={t("Add a server")} submit={addServer}>
          <div class="pair">
            <TextField label={t("Provider name")} name="id" required />
            <TextField label={t("Model name")} name="model" required />
          </div>
          <TextField label={t("Base URL")} name="url" hint={t("It usually ends in /v1.")} required />
        </Form>
      </Section>
    </>
  );
}
