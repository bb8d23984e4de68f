import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { connected } from "./api/events";
import { BrowserPanel } from "./browser/panel";
import { Chat, NewChat } from "./chat/chat";
import { mayFocus } from "./host/host";
import { t } from "./i18n";
import { Board } from "./manager/board";
import { SettingsPage } from "./settings/settings";
import { Sidebar } from "./sidebar";
import { dismiss, messageOf, notices } from "./state/notices";
import { route } from "./state/route";
import { narrow } from "./state/theme";
import { IconButton } from "./ui/buttons";
import { Dialog } from "./ui/dialog";
import { Problem } from "./ui/form";
import { drawerOpen } from "./ui/page";

function View() {
  const [failure] = useErrorBoundary() as [unknown, unknown];
  const { view, item } = route.value;
  if (failure)
    return (
      <Problem text={t("This page failed: {error}. Reload it; your sessions are safe on the server.", { error: messageOf(failure) })} />
    );
  if (view === "session") return <Chat key={item} sessionID={item} />;
  if (view === "browser") return <BrowserPanel key={item} sessionID={item} />;
  if (view === "agents") return <Board />;
  return view === "settings" ? <SettingsPage /> : <NewChat />;
}

/** News floats above the page. Problems stay until they are dismissed, so they get room of their own. */
function Notices({ problems }: { problems: boolean }) {
  const shown = notices.value.filter((notice) => notice.problem === problems);
  return (
    <div class={problems ? "problems" : "notices"} role="status">
      {shown.map((notice) => (
        <div key={notice.text} class="notice">
          <p class={notice.problem ? "grows bad verbatim" : "grows"}>{notice.text}</p>
          <IconButton icon="close" label={t("Dismiss the notice")} onClick={() => dismiss(notice)} />
        </div>
      ))}
    </div>
  );
}

export function App() {
  const main = useRef<HTMLElement>(null);
  const { view } = route.value;
  const focusMain = () => (document.getElementById("message") ?? main.current)?.focus();
  useLayoutEffect(() => {
    if (mayFocus()) focusMain();
  }, [view]);
  return (
    <>
      {!narrow.value && (
        <header class="side">
          <button type="button" class="skip" onClick={focusMain}>
            {t("Skip to the content")}
          </button>
          <Sidebar />
        </header>
      )}
      <main ref={main} tabIndex={-1}>
        {!connected.value && (
          <p class="warning banner" role="alert">
            {t("The connection to kilogo is lost. Trying again…")}
          </p>
        )}
        <View key={view} />
        <Notices problems={false} />
        <Notices problems />
      </main>
      {narrow.value && drawerOpen.value && (
        <Dialog title="kilogo" kind="drawer" onClose={() => (drawerOpen.value = false)}>
          <Sidebar />
        </Dialog>
      )}
    </>
  );
}
