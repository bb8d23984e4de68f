import { useEffect, useRef } from "preact/hooks";
import { attempt } from "../state/notices";

/** Shows TeX as MathML, which needs no fonts or styles of KaTeX's. What does not parse stays as written. */
export function Formula({ source, block }: { source: string; block: boolean }) {
  const host = useRef<HTMLSpanElement>(null);
  useEffect(() => {
    const element = host.current;
    if (!element) return;
    element.textContent = source;
    attempt(async () => {
      const { render } = await import("katex");
      try {
        render(source, element, { output: "mathml", displayMode: block, trust: false, strict: false, maxSize: 20, maxExpand: 200 });
      } catch {
        element.textContent = source;
      }
    });
  }, [source, block]);
  return <span ref={host} class={block ? "formula block" : "formula"} tabIndex={block ? 0 : undefined} />;
}
