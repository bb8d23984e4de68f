export type SandboxState = "on" | "off" | "unavailable";

export function sandboxState({ enabled, available }: { enabled: boolean; available: boolean }): SandboxState {
  if (!enabled) return "off";
  return available ? "on" : "unavailable";
}
