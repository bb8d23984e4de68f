import { host } from "../host/host";
import { transport } from "../host/transport";
import { t } from "../i18n";
import { dark } from "../state/theme";
import { useLoad } from "../ui/load";
import { CodeBlock } from "./code";

export interface DrawRequest {
  source: string;
  dark: boolean;
}
interface Drawing {
  svg: string;
  width: number;
  height: number;
}
export type DrawReply = Drawing | { error: string };

const patience = 30_000;
let renderer: Promise<HTMLIFrameElement> | undefined;

async function startRenderer(): Promise<HTMLIFrameElement> {
  const src = "/assets/diagram.html";
  // An editor loads no frame by its address.
  const content = host ? { srcdoc: await (await transport(new Request(src))).text() } : { src };
  return new Promise((resolve) => {
    const frame = document.createElement("iframe");
    frame.sandbox.add("allow-scripts");
    Object.assign(frame, { className: "offstage", title: t("Diagram renderer"), inert: true }, content);
    frame.onload = () => resolve(frame);
    document.body.append(frame);
  });
}

async function draw(request: DrawRequest): Promise<Drawing> {
  const frame = await (renderer ??= startRenderer());
  const { port1, port2 } = new MessageChannel();
  frame.contentWindow?.postMessage(request, "*", [port2]);
  const reply = await new Promise<DrawReply>((resolve) => {
    port1.onmessage = (event: MessageEvent<DrawReply>) => resolve(event.data);
    setTimeout(resolve, patience, { error: t("Drawing it took too long.") });
  });
  port1.close();
  if ("error" in reply) throw new Error(reply.error);
  return reply;
}

/** Shows a Mermaid diagram as an image, which can neither run a script nor fetch anything. */
export function Diagram({ source }: { source: string }) {
  const isDark = dark.value;
  const { value, error } = useLoad(() => draw({ source, dark: isDark }), [source, isDark]);
  const code = <CodeBlock code={source} language="mermaid" />;
  if (!value) {
    return (
      <>
        {code}
        {error && <p class="hint">{t("This diagram cannot be drawn: {error}", { error })}</p>}
      </>
    );
  }
  return (
    <figure class="diagram">
      <img
        src={"data:image/svg+xml," + encodeURIComponent(value.svg)}
        width={value.width}
        height={value.height}
        alt={t("Diagram; its source follows")}
      />
      <details>
        <summary>{t("Source")}</summary>
        {code}
      </details>
    </figure>
  );
}
