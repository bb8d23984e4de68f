import type { FunctionComponent } from "preact";
import { useState } from "preact/hooks";
import * as api from "../api/routes";
import type { Settings } from "../api/types";
import { counted, rich, t } from "../i18n";
import { messageOf } from "../state/notices";
import { loadProject } from "../state/project";
import { route } from "../state/route";
import { Problem } from "../ui/form";
import { useLoad } from "../ui/load";
import { PageHead } from "../ui/page";
import { Agents } from "./agents";
import type { Editor } from "./editor";
import { Language } from "./language";
import { McpServers } from "./mcp";
import { Models } from "./models";
import { Permissions } from "./permissions";
import { Providers } from "./providers";
import { RulesAndSkills } from "./rules";
import { Sandboxing } from "./sandboxing";

const tabs = () =>
  [
    ["providers", t("Providers"), Providers],
    ["models", t("Models"), Models],
    ["agents", t("Agents"), Agents],
    ["permissions", t("Permissions"), Permissions],
    ["mcp", "MCP", McpServers],
    ["rules", t("Rules and skills"), RulesAndSkills],
    ["sandboxing", t("Sandboxing"), Sandboxing],
    ["language", t("Language"), Language],
  ] as const satisfies [string, string, FunctionComponent<{ editor: Editor }>][];

export function SettingsPage() {
  const loaded = useLoad(api.settings, []);
  const [saved, setSaved] = useState<Settings>();
  const settings = saved ?? loaded.value;
  const file = <code>{settings?.file}</code>;
  const [current, , Tab] = tabs().find(([name]) => name === route.value.item) ?? tabs()[0];
  const save = async (keys: string[], value?: unknown) => {
    try {
      setSaved(await api.changeSetting(keys, value));
    } catch (error) {
      // A position in the request's JSON means nothing to someone who filled in a field.
      throw new Error(t("Not saved: {error}", { error: messageOf(error).replace(/^the value[\d:]* /, "") }), { cause: error });
    }
    loadProject();
  };
  return (
    <>
      <PageHead title={t("Settings")} />
      <div class="page">
        <div class="settings column">
          <nav class="tabs" aria-label={t("Settings")}>
            {tabs().map(([name, label]) => (
              <a href={`#/settings/${name}`} aria-current={name === current ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          <Problem text={loaded.error} />
          {settings && (
            <>
              <p class="hint" role="status">
                {saved ? rich("Saved to {file}", { file }) : rich("Changes are saved at once, and only to {file}", { file })}
              </p>
              {settings.warnings.length > 0 && (
                <details class="warning">
                  <summary>
                    {counted(
                      settings.warnings.length,
                      "{count} warning about your configuration",
                      "{count} warnings about your configuration",
                    )}
                  </summary>
                  {settings.warnings.map((warning) => (
                    <p>{warning}</p>
                  ))}
                </details>
              )}
              <Tab editor={{ settings, save }} />
            </>
          )}
        </div>
      </div>
    </>
  );
}
