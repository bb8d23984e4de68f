import { render } from "preact";
import { redeemTicket, signedOut } from "./api/client";
import { followEvents } from "./api/events";
import { App } from "./app";
import { followSent } from "./chat/send";
import { joinEditor } from "./host/editor";
import { t } from "./i18n";
import { shown } from "./state/conversation";
import { followLanguage } from "./state/language";
import { follow, loadOverview } from "./state/project";

function SignedOut() {
  return (
    <main class="welcome">
      <img src="/assets/icon.svg" alt="" width={44} height={44} />
      <h1>{t("This browser is not signed in")}</h1>
      <p>{t("A sign-in link works once, for five minutes. For a new one, run:")}</p>
      <code>kilogo web --attach {location.origin}</code>
    </main>
  );
}

const Root = () => (signedOut.value ? <SignedOut /> : <App />);

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#ticket=")) location.reload();
});

joinEditor();

try {
  await Promise.all([redeemTicket(), followLanguage()]);
} finally {
  render(<Root />, document.body);
}

void followEvents({
  async resync() {
    await Promise.all([loadOverview(), shown.value?.load()]);
  },
  hear(event) {
    shown.value?.follow(event);
    follow(event);
    followSent(event);
  },
});
