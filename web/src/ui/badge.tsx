import { t } from "../i18n";

/** Returns the word for the state of an agent or a server, or for a rule's action. */
export function stateName(state: string) {
  const names: Record<string, string> = {
    queued: t("queued"),
    preparing: t("preparing"),
    working: t("working"),
    waiting: t("waiting"),
    conflicted: t("conflicted"),
    failed: t("failed"),
    done: t("done"),
    stopped: t("stopped"),
    merged: t("merged"),
    starting: t("starting"),
    connected: t("connected"),
    disabled: t("disabled"),
    needs_auth: t("needs a sign-in"),
    ask: t("ask"),
    deny: t("deny"),
    allow: t("allow"),
  };
  return names[state] ?? state;
}

export const Badge = ({ state }: { state: string }) => <span class={`badge ${state}-badge`}>{stateName(state)}</span>;
