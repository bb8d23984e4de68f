import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { host } from "../host/host";
import { t } from "../i18n";
import { waiting } from "../state/project";
import { narrow } from "../state/theme";
import { IconButton } from "./buttons";

export const drawerOpen = signal(false);

/** A view's top bar, which also names the browser's tab. */
export function PageHead({ title, children }: { title: string; children?: ComponentChildren }) {
  const pending = waiting.value.length;
  useEffect(() => {
    document.title = `${pending ? `(${pending}) ` : ""}${title} · kilogo`;
  }, [title, pending]);
  return (
    <div class="page-head">
      {narrow.value && host?.surface !== "panel" && <IconButton icon="menu" label={t("Menu")} onClick={() => (drawerOpen.value = true)} />}
      <h1>{title}</h1>
      {children}
    </div>
  );
}
