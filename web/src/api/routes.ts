// The routes that the app uses. The compiler checks each against the server's OpenAPI document.
import { client, unwrap } from "./client";
import type { Answer, JobRequest, Prompt, Rewind, SignIn, SignInStep } from "./types";

const { GET, POST, PUT, PATCH, DELETE } = client;
const on = <Path>(path: Path) => ({ params: { path } });

export const overview = () => unwrap(GET("/kilogo/overview"));
export const project = () => unwrap(GET("/kilogo/project"));
export const models = () => unwrap(GET("/kilogo/model"));
export const instructions = () => unwrap(GET("/kilogo/instructions"));
export const languages = () => unwrap(GET("/kilogo/languages"));
export const messages = (locales: string) => unwrap(GET("/kilogo/messages", { params: { query: { locales } } }));
export const skills = () => unwrap(GET("/skill"));
export const findFiles = (query: string, limit: number, directory?: string) =>
  unwrap(GET("/find/file", { params: { query: { query, limit, directory } } }));
export const trustReview = () => unwrap(GET("/kilogo/trust"));
export const trust = (reviewID: string) => unwrap(POST("/kilogo/trust/{reviewID}", on({ reviewID })));

export const sessions = (search: string, limit: number) => unwrap(GET("/session", { params: { query: { search, limit } } }));
export const createSession = () => unwrap(POST("/session", { body: {} }));
export const renameSession = (sessionID: string, title: string) =>
  unwrap(PATCH("/session/{sessionID}", { ...on({ sessionID }), body: { title } }));
export const deleteSession = (sessionID: string) => unwrap(DELETE("/session/{sessionID}", on({ sessionID })));
export const snapshot = (sessionID: string, limit?: number) =>
  unwrap(GET("/kilogo/session/{sessionID}", { params: { path: { sessionID }, query: { limit } } }));
export const todos = (sessionID: string) => unwrap(GET("/session/{sessionID}/todo", on({ sessionID })));

export async function subagentCost(sessionID: string) {
  const children = await unwrap(GET("/session/{sessionID}/children", on({ sessionID })));
  const snapshots = await Promise.all(children.map(({ id }) => snapshot(id, 1)));
  return snapshots.reduce((sum, { cost }) => sum + cost, 0);
}

export const prompt = (sessionID: string, prompt: Prompt) =>
  unwrap(POST("/kilogo/session/{sessionID}/turn", { ...on({ sessionID }), body: { prompt } }));
export const enhancePrompt = async (text: string, signal: AbortSignal) =>
  (await unwrap(POST("/enhance-prompt", { body: { text }, signal }))).text;
export const steer = (sessionID: string, text: string) =>
  unwrap(POST("/kilogo/session/{sessionID}/steer", { ...on({ sessionID }), body: { text } }));
export const abort = (sessionID: string) => unwrap(POST("/session/{sessionID}/abort", on({ sessionID })));
export const answer = (requestID: string, reply: Answer) =>
  unwrap(POST("/permission/{requestID}/reply", { ...on({ requestID }), body: { reply, interactive: true } }));
export const reply = (requestID: string, answers: string[][]) =>
  unwrap(POST("/question/{requestID}/reply", { ...on({ requestID }), body: { answers } }));
export const dismiss = (requestID: string) => unwrap(POST("/question/{requestID}/reject", on({ requestID })));

export const turns = (sessionID: string) => unwrap(GET("/kilogo/session/{sessionID}/turn", on({ sessionID })));
export const turnDiff = (sessionID: string, messageID: string) =>
  unwrap(GET("/session/{sessionID}/diff", { params: { path: { sessionID }, query: { messageID } } }));
export const rewind = (sessionID: string, body: Rewind) =>
  unwrap(POST("/kilogo/session/{sessionID}/rewind", { ...on({ sessionID }), body }));

export const sandboxSupport = (sessionID?: string) =>
  sessionID ? unwrap(GET("/session/{sessionID}/sandbox", on({ sessionID }))) : unwrap(GET("/sandbox/support"));
export const sandbox = (sessionID: string) => unwrap(GET("/kilogo/session/{sessionID}/sandbox", on({ sessionID })));
export const forward = (sessionID: string, port: number) =>
  unwrap(POST("/kilogo/session/{sessionID}/sandbox/forward", { ...on({ sessionID }), body: { port } }));

export const transcribe = (data: string, signal: AbortSignal) =>
  unwrap(POST("/kilo/audio/transcriptions", { body: { input_audio: { data, format: "wav" } }, signal }));

export const jobs = () => unwrap(GET("/kilogo/job"));
export const startJob = (body: JobRequest) => unwrap(POST("/kilogo/job", { body }));
export const continueJob = (name: string, text: string) => unwrap(POST("/kilogo/job/{name}/continue", { ...on({ name }), body: { text } }));
export const stopJob = (name: string) => unwrap(POST("/kilogo/job/{name}/stop", on({ name })));
export const jobChanges = (name: string) => unwrap(GET("/kilogo/job/{name}/diff", on({ name })));
export const mergeJob = async (name: string) => (await unwrap(POST("/kilogo/job/{name}/merge", on({ name })))).conflicts;
export const discardJob = (name: string, force: boolean) =>
  unwrap(DELETE("/kilogo/job/{name}", { params: { path: { name }, query: { force } } }));

export const settings = () => unwrap(GET("/kilogo/settings"));
export const changeSetting = (keys: string[], value: unknown) => unwrap(PUT("/kilogo/settings", { body: { keys, value } }));

export const providers = () => unwrap(GET("/kilogo/provider"));
export const signOut = (providerID: string) => unwrap(DELETE("/auth/{providerID}", on({ providerID })));

/** Passes the page that the user must open to visit, if there is one, and waits for the end. */
export async function signIn(providerID: string, body: SignIn, visit: (step: SignInStep) => void, signal: AbortSignal) {
  const step = await unwrap(POST("/kilogo/provider/{providerID}/signin", { ...on({ providerID }), body }));
  if (!step.url) return;
  visit(step);
  await unwrap(POST("/kilogo/provider/{providerID}/signin/wait", { ...on({ providerID }), signal }));
}

export const mcpServers = async () => Object.values(await unwrap(GET("/mcp")));
export const connectMcp = (name: string) => unwrap(POST("/mcp/{name}/connect", on({ name })));
export const disconnectMcp = (name: string) => unwrap(POST("/mcp/{name}/disconnect", on({ name })));

export async function signInMcp(name: string, visit: (step: SignInStep) => void, signal: AbortSignal) {
  const step = await unwrap(POST("/kilogo/mcp/{name}/signin", on({ name })));
  if (!step.url) return;
  visit(step);
  await unwrap(POST("/kilogo/mcp/{name}/signin/wait", { ...on({ name }), signal }));
}
