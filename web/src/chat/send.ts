import * as api from "../api/routes";
import type { EditorContext, Prompt, ServerEvent } from "../api/types";
import { editorContext } from "../host/state";
import type { Conversation } from "../state/conversation";
import { chatLink, go } from "../state/route";
import { restoreDraft, type Draft } from "./draft";

export type Choices = Pick<Prompt, "agent" | "model" | "variant">;

/** By session, what was sent and is not in its conversation yet. */
const untaken = new Map<string, Draft[]>();

/** Starts a turn, or steers the one that runs. With no chat, it starts a session too. */
export async function send(chat: Conversation | undefined, draft: Draft, choices: Choices, context?: EditorContext) {
  const { text, files } = draft;
  let sessionID = chat?.sessionID ?? "";
  if (chat) chat.outbox.value = [...chat.outbox.value, text];
  try {
    sessionID ||= (await api.createSession()).id;
    go(chatLink(sessionID));
    untaken.set(sessionID, [...(untaken.get(sessionID) ?? []), draft]);
    // Steering carries only text.
    const needsEditor = context !== undefined || /@(problems|terminal)\b/.test(text);
    const steers = !needsEditor && chat && chat.status.value.type !== "idle" && files.length === 0 && !/^[/!]/.test(text);
    if (steers && (await api.steer(sessionID, text))) return;
    const shell = text.startsWith("!");
    const attached = files.map(({ name, url }) => ({ name, data: url.slice(url.indexOf(",") + 1) }));
    context ??= await editorContext(text);
    await api.prompt(sessionID, { ...choices, text: shell ? text.slice(1) : text, shell, files: attached, editorContext: context });
  } catch (error) {
    untaken.get(sessionID)?.pop();
    if (chat) chat.outbox.value = chat.outbox.value.slice(0, -1);
    restoreDraft(sessionID, draft);
    throw error;
  }
}

/** Gives back to the composer whatever a turn that failed never took. */
export function followSent(event: ServerEvent) {
  if (event.type === "message.updated" && event.properties.info.role === "user") {
    untaken.get(event.properties.sessionID)?.shift();
  } else if (event.type === "session.turn.close") {
    const { sessionID, error } = event.properties;
    if (error) for (const draft of untaken.get(sessionID)?.toReversed() ?? []) restoreDraft(sessionID, draft);
    untaken.delete(sessionID);
  }
}
