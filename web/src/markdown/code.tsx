import { signal } from "@preact/signals";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { t } from "../i18n";
import { attempt } from "../state/notices";
import { CopyButton } from "../ui/buttons";
import type { highlight, Span } from "./highlight";

const longestHighlighted = 30_000;
const highlighter = signal<typeof highlight>();
let requested = false;

function useHighlighter(wanted: boolean) {
  if (wanted && !requested) {
    requested = true;
    attempt(async () => (highlighter.value = (await import("./highlight")).highlight));
  }
  return wanted ? highlighter.value : undefined;
}

const nodes = (spans: Span[]): ComponentChild[] =>
  spans.map((span) => (typeof span === "string" ? span : <span class={span.class}>{nodes(span.children)}</span>));

export function CodeBlock({ code, language }: { code: string; language: string }) {
  const color = useHighlighter(language !== "" && language !== "mermaid" && code.length <= longestHighlighted);
  const content = useMemo(() => (color ? nodes(color(code, language)) : code), [color, code, language]);
  return (
    <div class="code">
      <div class="code-head">
        <span>{language}</span>
        <CopyButton text={code} label={t("Copy code")} />
      </div>
      <pre tabIndex={0}>
        <code>{content}</code>
      </pre>
    </div>
  );
}
