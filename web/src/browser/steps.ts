import type { Part } from "../api/types";
import type { Conversation } from "../state/conversation";
import { at, textAt } from "../ui/json";

/** One call of the browser tool, with the page as it last looked by then. */
export interface Step {
  id: string;
  title: string;
  address: string;
  picture: string;
  text: string;
  running: boolean;
  failed: boolean;
  errors: number;
}

export const browserLink = (sessionID: string) => "#/browser/" + sessionID;

export const isBrowserCall = ({ tool, state }: Part) =>
  tool === "browser" || (tool === "call_tool" && textAt(state?.input, "name") === "browser");

/** Returns the picture that a call took for the user alone. Only one that the part itself holds is shown. */
export function frameOf({ state }: Part) {
  const frame = textAt(state?.metadata, "frame");
  return frame.startsWith("data:image/") ? frame : "";
}

export const actionOf = ({ tool, state }: Part) => textAt(tool === "browser" ? state?.input : at(state?.input, "arguments"), "action");

export const usesBrowser = (chat: Conversation) => chat.messages.value.some((each) => each.peek().parts.some(isBrowserCall));

export function stepsOf(chat: Conversation): Step[] {
  let [picture, address] = ["", ""];
  const calls = chat.messages.value.flatMap((each) => each.value.parts.filter(isBrowserCall));
  return calls.map((part) => {
    const { state } = part;
    const screenshot = state?.attachments?.find(({ url }) => url?.startsWith("data:image/"))?.url;
    // A call that left the page as it was has no picture of its own.
    picture = screenshot ?? (frameOf(part) || picture);
    address = textAt(state?.metadata, "page") || address;
    return {
      id: part.id,
      title: state?.title || actionOf(part),
      address,
      picture,
      text: state?.error ?? state?.output ?? "",
      running: state?.status === "running" && chat.status.value.type !== "idle",
      failed: state?.status === "error",
      errors: Number(at(state?.metadata, "errors") ?? 0),
    };
  });
}
