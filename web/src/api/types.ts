import type { components } from "./schema.gen";

type Schemas = components["schemas"];

export type Answer = Schemas["PermissionReply"]["reply"];
export type Catalog = Schemas["Catalog"];
export type EditorContext = Schemas["EditorContext"];
export type FileDiff = Schemas["FileDiff"];
export type Job = Schemas["Job"];
export type JobRequest = Schemas["JobRequest"];
export type Message = Schemas["Message"];
export type Model = Schemas["Model"];
export type Part = Schemas["Part"];
export type PermissionRequest = Schemas["PermissionRequest"];
export type Project = Schemas["Project"];
export type Prompt = Schemas["Prompt"];
export type Provider = Schemas["Provider"];
export type QuestionRequest = Schemas["QuestionRequest"];
export type Rewind = Schemas["Rewinding"];
export type ServerEvent = Schemas["Event"];
export type Session = Schemas["Session"];
export type SessionStatus = Schemas["SessionStatus"];
export type Settings = Schemas["Settings"];
export type SignIn = Schemas["SignIn"];
export type SignInStep = Schemas["SignInStep"];
export type Todo = Schemas["Todo"];
export type Turn = Schemas["ApiTurn"];

export type Waiting = PermissionRequest | QuestionRequest;
