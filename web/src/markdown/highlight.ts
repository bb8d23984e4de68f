import dockerfile from "highlight.js/lib/languages/dockerfile";
import { common, createLowlight } from "lowlight";

const lowlight = createLowlight({ ...common, dockerfile });

export type Span = string | { class: string; children: Span[] };

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

function span(node: Node): Span {
  if (node.type !== "element") return node.type === "text" ? node.value : "";
  const names = node.properties.className;
  return { class: Array.isArray(names) ? names.join(" ") : "", children: node.children.map(span) };
}

export function highlight(code: string, language: string): Span[] {
  return lowlight.registered(language) ? lowlight.highlight(language, code).children.map(span) : [code];
}
