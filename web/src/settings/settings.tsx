import type { FunctionComponent } from "preact";
import { useState } from "preact/hooks";
import * as api from "../api/routes";
import type { Settings } from "../api/types";
import { messageOf } from "../state/notices";
import { loadProject } from "../state/project";
import { route } from "../state/route";
import { Problem } from "../ui/form";
import { count } from "../ui/format";
import { useLoad } from "../ui/load";
import { PageHead } from "../ui/page";
import { Agents } from "./agents";
import type { Editor } from "./editor";
import { McpServers } from "./mcp";
import { Models } from "./models";
import { Permissions } from "./permissions";
import { Providers } from "./providers";
import { RulesAndSkills } from "./rules";
import { Sandboxing } from "./sandboxing";

const tabs = [
  ["providers", "Providers", Providers],
  ["models", "Models", Models],
  ["agents", "Agents", Agents],
  ["permissions", "Permissions", Permissions],
  ["mcp", "MCP", McpServers],
  ["rules", "Rules and skills", RulesAndSkills],
  ["sandboxing", "Sandboxing", Sandboxing],
] as const satisfies [string, string, FunctionComponent<{ editor: Editor }>][];

export function SettingsPage() {
  const loaded = useLoad(api.settings, []);
  const [saved, setSaved] = useState<Settings>();
  const settings = saved ?? loaded.value;
  const [current, , Tab] = tabs.find(([name]) => name === route.value.item) ?? tabs[0];
  const save = async (keys: string[], value?: unknown) => {
    try {
      setSaved(await api.changeSetting(keys, value));
    } catch (error) {
      // A position in the request's JSON means nothing to someone who filled in a field.
      throw new Error("Not saved: " + messageOf(error).replace(/^the value[\d:]* /, ""), { cause: error });
    }
    loadProject();
  };
  return (
    <>
      <PageHead title="Settings" />
      <div class="page">
        <div class="settings column">
          <nav class="tabs" aria-label="Settings">
            {tabs.map(([name, label]) => (
              <a href={`#/settings/${name}`} aria-current={name === current ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          <Problem text={loaded.error} />
          {settings && (
            <>
              <p class="hint" role="status">
                {saved ? "Saved to" : "Changes are saved at once, and only to"} <code>{settings.file}</code>
              </p>
              {settings.warnings.length > 0 && (
                <details class="warning">
                  <summary>{count(settings.warnings.length, "warning")} about your configuration</summary>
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
