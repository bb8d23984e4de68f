// What a page and the editor that shows it say to each other. vscode/ imports these types.
import type { EditorContext } from "../api/types";
import type { SandboxState } from "./sandbox-state";

/** Where the editor shows the page. A "panel" holds one view, and has no way to the others. */
export type Surface = "sidebar" | "tab" | "panel";

/** The JSON of the page's `<meta name="kilogo-host">`. */
export interface Setup {
  surface: Surface;
  folder: string;
  link: string;
  locale: string;
}

/** What the editor would tell the model about the user's place, and whether the user lets it. */
export interface Focus {
  label: string;
  shared: boolean;
}

/** What the page shows. */
export interface Showing {
  link: string;
  sessionID?: string;
  cost?: string;
  sandbox?: SandboxState;
  /** How many approvals and questions wait, in any session. */
  waiting?: number;
}

export interface PageRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: Uint8Array;
}

export type ToHost =
  | { kind: "ready" }
  | { kind: "pong" }
  | ({ kind: "request"; id: number } & PageRequest)
  | { kind: "cancel"; id: number }
  | { kind: "context"; id: number; terminal: boolean }
  | { kind: "showing"; showing: Showing }
  | { kind: "share"; shared: boolean }
  | { kind: "open"; link: string }
  | { kind: "review"; sessionID: string; requestID?: string };

export type Reply =
  | { kind: "head"; id: number; status: number; headers: Record<string, string> }
  | { kind: "chunk"; id: number; data: Uint8Array }
  | { kind: "end"; id: number; failure?: string };

export type ToPage =
  | Reply
  | { kind: "ping" }
  | { kind: "context"; id: number; context: EditorContext }
  | { kind: "go"; link: string }
  | { kind: "focus"; focus: Focus }
  /** The approvals of which the user has rejected a part in the diff view. */
  | { kind: "contested"; requestIDs: string[] }
  | { kind: "unreviewed"; sessionID: string; files: number }
  /** The excerpt joins the draft as a file, so that an @ in it is no mention. */
  | { kind: "attach"; name: string; text: string }
  | { kind: "send"; text: string; context: EditorContext };
