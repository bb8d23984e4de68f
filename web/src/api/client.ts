import { signal } from "@preact/signals";
import createClient from "openapi-fetch";
import { host } from "../host/host";
import { transport } from "../host/transport";
import { t } from "../i18n";
import { textAt } from "../ui/json";
import type { paths } from "./schema.gen";

/** An error that the server has answered with. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Whether the server has turned this browser's credential down. */
export const signedOut = signal(false);

// Not a cookie, which the browser would also send to whatever listens on this machine's other ports.
const tokenKey = "token";

export const client = createClient<paths>({ fetch: transport });
client.use({
  onRequest({ request }) {
    if (!host) request.headers.set("Authorization", `Bearer ${localStorage.getItem(tokenKey) ?? "none"}`);
  },
  onError: () => new Error(t("kilogo cannot be reached. Is it still running?")),
});

/** Returns a reply's content, or throws its error. */
export async function unwrap<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call;
  if (response.status === 401) signedOut.value = true;
  if (!response.ok)
    throw new Refusal(textAt(error, "data", "message") || t("The server answered {status}.", { status: response.status }), response.status);
  return data as T;
}

/** Exchanges the ticket in the page's address, if there is one, for a credential. */
export async function redeemTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", location.pathname);
  // A used ticket does no harm if this browser is the one that used it; the next request tells.
  const { data } = await client.POST("/kilogo/browser/token", { body: { ticket } });
  if (data) localStorage.setItem(tokenKey, data.token);
}
