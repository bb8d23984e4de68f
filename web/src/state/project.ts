import { signal } from "@preact/signals";
import * as api from "../api/routes";
import type { Job, Model, Project, ServerEvent, Waiting } from "../api/types";
import { attempt, messageOf, notify } from "./notices";

export const project = signal<Project>();
export const models = signal<Model[]>();
export const jobs = signal<Job[]>([]);
/** Why there can be no jobs here, such as that the folder is not in a repository. */
export const jobsProblem = signal("");
/** The sessions, of any folder, that are in a turn. */
export const busy = signal<ReadonlySet<string>>(new Set());
/** What waits for the user, in any folder. */
export const waiting = signal<Waiting[]>([]);
/** Goes up when the list of sessions has changed. */
export const historyVersion = signal(0);

export function loadProject() {
  attempt(async () => (project.value = await api.project()));
  attempt(async () => (models.value = await api.models()));
}

async function loadJobs() {
  try {
    [jobs.value, jobsProblem.value] = [await api.jobs(), ""];
  } catch (error) {
    jobsProblem.value = messageOf(error);
  }
}

/** Reads anew all that follow keeps up to date. */
export async function loadOverview() {
  loadProject();
  historyVersion.value++;
  const [{ statuses, permissions, questions }] = await Promise.all([api.overview(), loadJobs()]);
  busy.value = new Set(Object.keys(statuses));
  waiting.value = [...permissions, ...questions];
}

/** Returns list with item in place of the one that has its key, or else at the end. */
export function withItem<T>(list: T[], item: T, key: keyof T): T[] {
  const index = list.findLastIndex((each) => each[key] === item[key]);
  return index < 0 ? [...list, item] : list.with(index, item);
}

export function follow(event: ServerEvent) {
  switch (event.type) {
    case "session.created":
    case "session.updated":
    case "session.deleted":
    case "session.idle":
      if (!event.properties.parentID) historyVersion.value++;
      break;
    case "session.status": {
      const next = new Set(busy.value);
      next[event.properties.status.type === "idle" ? "delete" : "add"](event.properties.sessionID);
      busy.value = next;
      break;
    }
    case "permission.asked":
    case "question.asked":
      waiting.value = withItem(waiting.value, event.properties, "id");
      break;
    case "permission.replied":
    case "question.replied":
    case "question.rejected":
      waiting.value = waiting.value.filter((each) => each.id !== event.properties.requestID);
      break;
    case "kilogo.job":
      jobs.value = withItem(jobs.value, event.properties, "name").filter((job) => job.state !== "discarded");
      break;
    case "kilogo.notice":
      if (!event.properties.sessionID) notify(event.properties.text, event.properties.warning);
      break;
    case "global.config.updated":
      loadProject();
      break;
  }
}
