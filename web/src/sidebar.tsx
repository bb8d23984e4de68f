import { useState } from "preact/hooks";
import * as api from "./api/routes";
import { asset, host } from "./host/host";
import { t } from "./i18n";
import { busy, historyVersion, jobs, waiting } from "./state/project";
import { chatLink, route } from "./state/route";
import { theme } from "./state/theme";
import { Options, Problem } from "./ui/form";
import { when } from "./ui/format";
import { Icon } from "./ui/icon";
import { useLoad } from "./ui/load";
import { drawerOpen } from "./ui/page";

const pageSize = 100;
const current = (is: boolean) => (is ? "page" : undefined);

function History() {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(pageSize);
  const { value: sessions, error } = useLoad(() => api.sessions(search, limit), [search, limit, historyVersion.value], 80);
  return (
    <>
      <input
        type="search"
        aria-label={t("Search history")}
        placeholder={t("Search history")}
        value={search}
        onInput={(event) => setSearch(event.currentTarget.value)}
      />
      <div class="history">
        <Problem text={error} />
        {sessions?.length === 0 && <p class="hint">{search ? t("Nothing matches.") : t("No sessions yet.")}</p>}
        <ul aria-label={t("History")}>
          {sessions?.map(({ id, title, time }) => (
            <li key={id}>
              <a href={chatLink(id)} aria-current={current(route.value.item === id)}>
                <span class="subject">{title || t("Untitled")}</span>
                {waiting.value.some((each) => each.sessionID === id || each.parentID === id) ? (
                  <span class="badge waiting-badge">{t("Needs you")}</span>
                ) : busy.value.has(id) ? (
                  <Icon name="spinner" label={t("Working")} />
                ) : (
                  <span class="hint">{when(time.updated)}</span>
                )}
              </a>
            </li>
          ))}
        </ul>
        {sessions?.length === limit && (
          <button type="button" class="quiet" onClick={() => setLimit(limit + pageSize)}>
            {t("Show older")}
          </button>
        )}
      </div>
    </>
  );
}

export function Sidebar() {
  const { view } = route.value;
  const needed = jobs.value.filter(({ state }) => state === "waiting" || state === "conflicted").length;
  return (
    <nav class="sidebar" aria-label={t("Main")} onClick={(event) => (event.target as Element).closest("a") && (drawerOpen.value = false)}>
      <p class="brand">
        <img src={asset("icon.svg")} alt="" width={22} height={22} />
        kilogo
      </p>
      <div>
        <a href="#/" aria-current={current(view === "")}>
          <Icon name="plus" />
          {t("New chat")}
        </a>
        <a href="#/agents" aria-current={current(view === "agents")}>
          <Icon name="agents" />
          <span class="subject">{t("Agent Manager")}</span>
          {needed > 0 && (
            <span class="badge waiting-badge">
              {needed}
              <span class="unseen"> {t("Needs you")}</span>
            </span>
          )}
        </a>
        <a href="#/settings" aria-current={current(view === "settings")}>
          <Icon name="settings" />
          {t("Settings")}
        </a>
      </div>
      <History />
      {!host && (
        <select class="quiet" aria-label={t("Theme")} value={theme.value} onChange={(event) => (theme.value = event.currentTarget.value)}>
          <Options
            choices={[
              ["system", t("System theme")],
              ["light", t("Light theme")],
              ["dark", t("Dark theme")],
            ]}
          />
        </select>
      )}
    </nav>
  );
}
