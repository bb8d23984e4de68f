// Drives kilogo, which is on PATH as `kilo`, with Kilo's own SDK. The model's side is in TestKilosSDK.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createKiloClient as createFirstClient } from "@kilocode/sdk";
import { createKiloClient, createKiloServer } from "@kilocode/sdk/v2";

const server = await createKiloServer({ port: 0, timeout: 60_000, config: { default_agent: "debug" } });
process.on("exit", () => server.close());
const headers = { Authorization: `Basic ${btoa(`kilo:${process.env.KILO_SERVER_PASSWORD}`)}` };
const options = { baseUrl: server.url, directory: process.cwd(), headers };
const kilo = createKiloClient(options);

async function got(call) {
  const { data, error } = await call;
  assert.equal(error, undefined);
  return data;
}
const text = (words) => [{ type: "text", text: words }];
const said = (message) => message.parts.find((part) => part.type === "text").text;

const { stream } = await kilo.event.subscribe();
const events = [];
async function next(type) {
  for (;;) {
    const { value } = await stream.next();
    events.push(value);
    if (value.type === type) return value.properties;
  }
}
await next("server.connected");

// Global, configuration and providers.
assert.equal((await createKiloClient({ baseUrl: server.url }).global.health()).response.status, 401);
assert.equal((await got(kilo.global.health())).healthy, true);
assert.equal((await got(kilo.path.get())).directory, process.cwd());
assert.equal((await got(kilo.project.current())).worktree, process.cwd());
assert.equal((await got(kilo.config.get())).default_agent, "debug");
assert.equal((await got(kilo.config.update({ config: { max_steps: 30 } }))).max_steps, 30);
assert.equal((await got(kilo.global.config.get())).provider.fake.options.apiKey, "[masked secret]");
assert.deepEqual(await got(kilo.config.warnings()), []);
assert.ok((await got(kilo.app.agents())).some((agent) => agent.name === "plan" && agent.mode === "primary"));
assert.ok((await got(kilo.command.list())).some((command) => command.name === "greet"));
assert.deepEqual(await got(kilo.app.skills()), []);
const offered = await got(kilo.config.providers());
assert.equal(offered.providers[0].models[offered.default.fake].limit.context, 2_000_000);
assert.equal((await got(kilo.provider.auth())).kilo[0].type, "oauth");
await got(kilo.auth.set({ providerID: "anthropic", auth: { type: "api", key: "sk-dummy-61d0e4f7" } }));
assert.ok((await got(kilo.provider.list())).connected.includes("anthropic"));
await got(kilo.auth.remove({ providerID: "anthropic" }));
assert.deepEqual((await got(kilo.provider.list())).connected, ["fake"]);

// A turn with a question and an approval.
const { id: sessionID } = await got(kilo.session.create());
assert.equal((await next("session.created")).info.id, sessionID);
const file = { type: "file", mime: "text/plain", filename: "note.txt", url: `data:text/plain;base64,${btoa("from a data URL")}` };
const turn = got(kilo.session.prompt({ sessionID, model: { providerID: "fake", modelID: "model" }, parts: [file, ...text("change a.txt")] }));
assert.equal((await next("todo.updated")).todos[0].content, "edit a.txt");
const question = await next("question.asked");
assert.deepEqual(await got(kilo.question.list()), [question]);
await got(kilo.question.reply({ requestID: question.id, answers: [[question.questions[0].options[0].label]] }));
const approval = await next("permission.asked");
assert.deepEqual([approval.permission, approval.patterns], ["bash", ["touch made"]]);
assert.deepEqual(await got(kilo.permission.list()), [approval]);
assert.deepEqual(await got(kilo.session.status()), { [sessionID]: { type: "busy" } });
await got(kilo.permission.reply({ requestID: approval.id, reply: "once" }));
const reply = await turn;
assert.deepEqual([said(reply), reply.info.role, reply.info.agent], ["It says two now.", "assistant", "debug"]);
await next("session.idle");
const draft = events.find((event) => event.properties.part?.messageID === reply.info.id && event.properties.part.type === "text").properties.part;
for (const { type, properties } of events) {
  if (type === "message.part.delta" && properties.partID === draft.id) draft[properties.field] += properties.delta;
}
assert.equal(draft.text, said(reply));

// What it left behind.
const messages = await got(kilo.session.messages({ sessionID }));
const messageID = messages[0].info.id;
assert.deepEqual([messages.length, messages.at(-1)], [5, reply]);
assert.deepEqual(await got(kilo.session.message({ sessionID, messageID: reply.info.id })), reply);
assert.equal((await got(kilo.session.get({ sessionID }))).title, "change a.txt");
assert.equal((await got(kilo.session.todo({ sessionID })))[0].status, "in_progress");
assert.deepEqual((await got(kilo.session.diff({ sessionID }))).map((diff) => diff.file), ["a.txt", "made"]);
assert.deepEqual((await got(kilo.file.status())).map((each) => each.status), ["modified", "added"]);
assert.match((await got(kilo.vcs.diff({ mode: "git" })))[0].patch, /^-one\n\+two$/m);
assert.equal((await got(kilo.vcs.get())).branch, "main");
assert.equal((await got(kilo.file.read({ path: "a.txt" }))).content, "two\n");
assert.ok((await got(kilo.file.list({ path: "." }))).some((node) => node.path === "made" && node.type === "file"));
assert.equal((await got(kilo.find.text({ pattern: "tw." })))[0].path.text, "a.txt");
assert.equal((await got(kilo.find.files({ query: "mad" })))[0], "made");

// Actions.
assert.equal((await got(kilo.session.revert({ sessionID, messageID }))).revert.messageID, messageID);
assert.equal(readFileSync("a.txt", "utf8"), "one\n");
await got(kilo.session.unrevert({ sessionID }));
assert.equal(readFileSync("a.txt", "utf8"), "two\n");
assert.equal(said(await got(kilo.session.command({ sessionID, command: "greet", arguments: "Ada" }))), "Hello, Ada.");
const ran = await got(kilo.session.shell({ sessionID, agent: "code", command: "cat a.txt" }));
assert.match(ran.parts.find((part) => part.type === "tool").state.output, /two/);
await got(kilo.session.summarize({ sessionID, providerID: "fake", modelID: "model" }));
await next("session.compacted");
await next("session.idle");
await got(kilo.session.promptAsync({ sessionID, parts: text("think it over") }));
await next("message.part.delta");
await got(kilo.session.abort({ sessionID }));
assert.equal((await next("session.error")).error.name, "MessageAbortedError");
assert.equal((await got(kilo.session.prompt({ sessionID, parts: text("again") }))).info.error.data.statusCode, 401);

// Sandbox, MCP and the list of sessions.
assert.equal((await got(kilo.sandbox.support())).available, true);
assert.equal((await got(kilo.sandbox.status({ sessionID }))).enabled, true);
assert.equal((await got(kilo.sandbox.toggle({ sessionID }))).enabled, false);
assert.equal((await next("sandbox.status.changed")).enabled, false);
const config = { type: "local", command: ["sh", "-c", "exit 3"] };
assert.equal((await got(kilo.mcp.add({ name: "broken", config }))).broken.status, "failed");
await got(kilo.mcp.disconnect({ name: "broken" }));
assert.equal((await got(kilo.mcp.status())).broken.status, "disabled");
const fork = await got(kilo.session.fork({ sessionID }));
await got(kilo.session.update({ sessionID: fork.id, title: "a copy" }));
assert.deepEqual((await got(kilo.session.list({ search: "copy" }))).map((each) => each.id), [fork.id]);
assert.deepEqual(await got(kilo.session.children({ sessionID })), []);
await got(kilo.session.delete({ sessionID: fork.id }));
assert.equal((await kilo.session.get({ sessionID: fork.id })).error.name, "NotFoundError");

// The SDK's first generation, and the stream of every folder.
const everything = (await kilo.global.event()).stream;
assert.equal((await everything.next()).value.payload.type, "server.connected");
const first = createFirstClient(options);
const { id } = await got(first.session.create({ body: { title: "older" } }));
const { directory, payload } = (await everything.next()).value;
assert.deepEqual([directory, payload.properties.info.title], [process.cwd(), "older"]);
assert.equal(said(await got(first.session.prompt({ path: { id }, body: { parts: text("hello") } }))), "From the first SDK.");

// What an editor asks for.
await got(kilo.global.config.update({ config: { autocomplete: { model: "fake/model" } } }));
const chunks = await Array.fromAsync((await kilo.kilo.fim({ prefix: "sum = ", suffix: "", $body_path: "sum.js" })).stream);
assert.deepEqual(chunks.map((chunk) => chunk.choices[0].delta.content), ["a + b"]);
assert.equal((await got(kilo.commitMessage.generate({ path: process.cwd() }))).message, "Say two");
assert.equal((await got(kilo.enhancePrompt.enhance({ text: "fix" }))).text, "Fix it.");
await got(kilo.global.dispose());

console.log("finished");
process.exit(0);
