// Runs in a frame that has no origin and no network, since Mermaid builds HTML from the model's text.
import mermaid from "mermaid";
import type { DrawReply, DrawRequest } from "./diagram";

let count = 0;

async function draw({ source, dark }: DrawRequest): Promise<DrawReply> {
  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    theme: dark ? "dark" : "neutral",
    themeVariables: dark ? { mainBkg: "#24282d", nodeBorder: "#62cfc3" } : { mainBkg: "#e6f3f1", nodeBorder: "#0f6e68" },
    fontFamily: "system-ui, sans-serif",
  });
  const { svg } = await mermaid.render(`diagram${count++}`, source);
  // Mermaid writes HTML, and an image must be XML.
  const root = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
  if (!root) throw new Error("Mermaid drew nothing.");
  const { width, height } = root.viewBox.baseVal;
  return { svg: new XMLSerializer().serializeToString(root), width, height };
}

let queue = Promise.resolve();
addEventListener("message", (event: MessageEvent<DrawRequest>) => {
  if (event.source !== parent) return;
  queue = queue
    .then(() => draw(event.data))
    .catch((error: unknown): DrawReply => ({ error: error instanceof Error ? error.message : "Mermaid cannot read it." }))
    .then((reply) => event.ports[0]?.postMessage(reply));
});
