import { models, project } from "../state/project";
import type { Choice } from "./form";

export const modelChoices = (): Choice[] => (models.value ?? []).map(({ ref }) => [ref, ref]);

/** Returns the agents that can lead a session. */
export const agentChoices = (): Choice[] =>
  (project.value?.agents ?? []).filter(({ mode, hidden }) => mode !== "subagent" && !hidden).map(({ name }) => [name, name]);
