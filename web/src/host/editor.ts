// The page's side of what an editor adds to the app.
import { effect } from "@preact/signals";
import { draftOf, readFile } from "../chat/draft";
import { send } from "../chat/send";
import { shown } from "../state/conversation";
import { attempt } from "../state/notices";
import { waiting } from "../state/project";
import { chatLink, go, route, visit } from "../state/route";
import { host } from "./host";
import { meters } from "./state";

/** The conversation that can take a message: a subagent's cannot. */
const openChat = () => (shown.value?.info.value?.parentID ? undefined : shown.value);

async function attach(name: string, text: string) {
  const file = await readFile(new File([text], name, { type: "text/plain" }));
  const chat = openChat();
  go(chat ? chatLink(chat.sessionID) : "#/");
  const draft = draftOf(chat?.sessionID ?? "");
  draft.value = { ...draft.value, files: [...draft.value.files, file] };
  document.getElementById("message")?.focus();
}

/** Follows a link within the app, which a webview would only scroll to. */
function followLink(event: MouseEvent) {
  const link = (event.target as Element).closest("a")?.getAttribute("href");
  if (!link?.startsWith("#/")) return;
  event.preventDefault();
  visit(link);
}

/** Starts to talk with the editor, if there is one. */
export function joinEditor() {
  const editor = host;
  if (!editor) return;
  document.documentElement.classList.add("in-editor", `in-${editor.surface}`);
  // The editor's styles for plain pages would restyle code and links.
  document.getElementById("_defaultStyles")?.remove();
  go(editor.link);
  addEventListener("click", followLink);
  addEventListener("focus", () => document.activeElement === document.body && document.getElementById("message")?.focus());
  editor.listen((message) => {
    if (message.kind === "go") go(message.link);
    else if (message.kind === "ping") editor.tell({ kind: "pong" });
    else if (message.kind === "attach") attempt(() => attach(message.name, message.text));
    else if (message.kind === "send") attempt(() => send(openChat(), { text: message.text, files: [] }, {}, message.context));
  });
  editor.tell({ kind: "ready" });
  effect(() => {
    const { view, item } = route.value;
    const link = `#/${view}${item && "/" + item}`;
    const sessionID = view === "session" ? item : undefined;
    editor.remember({ folder: editor.folder, link });
    const [sandbox, cost] = [meters.sandbox.value, sessionID && meters.cost.value];
    editor.tell({ kind: "showing", showing: { link, sessionID, sandbox, cost, waiting: waiting.value.length } });
  });
}
