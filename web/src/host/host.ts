import type { Setup, ToHost, ToPage } from "./protocol";

interface Webview {
  postMessage: (message: ToHost) => void;
  setState: (state: unknown) => void;
}

declare const acquireVsCodeApi: () => Webview;

function connect() {
  const setup = document.querySelector<HTMLMetaElement>("meta[name=kilogo-host]")?.content;
  if (!setup) return undefined;
  const webview = acquireVsCodeApi();
  return {
    ...(JSON.parse(setup) as Setup),
    tell: (message: ToHost) => webview.postMessage(message),
    /** Keeps the page's place, for the editor to reopen it after a restart. */
    remember: (place: Pick<Setup, "folder" | "link">) => webview.setState(place),
    listen(hear: (message: ToPage) => void) {
      addEventListener("message", (event: MessageEvent<ToPage>) => {
        // Only the editor's frame has this origin. The diagram renderer, which handles the model's text, has none.
        if (event.origin === window.origin) hear(event.data);
      });
    },
  };
}

/** The editor that shows this page. In a browser there is none. */
export const host = connect();

/** Reports whether the page may move the focus. In an editor, that would take it from where the user types. */
export const mayFocus = () => !host || document.hasFocus();

/** Returns the address of a file that was built with the app. */
export const asset = (name: string) => new URL(name, import.meta.url).href;
