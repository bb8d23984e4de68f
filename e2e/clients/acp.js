// Drives `kilo acp`, which is kilogo, as an editor would. The SDK checks each message against the
// protocol's schema. The model's side is in TestAgentClientProtocolSDK.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const agent = spawn("kilo", ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
const updates = [];
const asked = [];
let onChunk = () => {};
const spoken = () => updates.filter((update) => update.sessionUpdate === "agent_message_chunk").map((update) => update.content.text).join("");

const editor = acp
  .client({ name: "editor" })
  .onNotification("session/update", ({ params }) => {
    updates.push(params.update);
    if (params.update.sessionUpdate === "agent_message_chunk") onChunk();
  })
  .onRequest("session/request_permission", ({ params }) => {
    asked.push(params.toolCall);
    return { outcome: { outcome: "selected", optionId: params.options.find((option) => option.kind === "allow_once").optionId } };
  });

await editor.connectWith(stream, async (connection) => {
  const { agentCapabilities } = await connection.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
  assert.equal(agentCapabilities.loadSession, true);
  const place = { cwd: process.cwd(), mcpServers: [] };
  const { sessionId, modes } = await connection.request("session/new", place);
  assert.ok(modes.availableModes.some((mode) => mode.id === "plan"));
  await connection.request("session/set_mode", { sessionId, modeId: "debug" });
  const prompt = (text) => connection.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });

  assert.equal((await prompt("change a.txt")).stopReason, "end_turn");
  assert.equal(spoken(), "Both are done.");
  assert.match(JSON.stringify(asked), /touch made/);
  assert.equal(updates.find((update) => update.sessionUpdate === "plan").entries[0].content, "edit a.txt");
  const diff = updates.flatMap((update) => update.content ?? []).find((content) => content.type === "diff");
  assert.deepEqual([diff.path, diff.newText.trim()], [`${process.cwd()}/a.txt`, "two"]);

  onChunk = () => connection.notify("session/cancel", { sessionId });
  assert.equal((await prompt("go on")).stopReason, "cancelled");
  onChunk = () => {};

  updates.length = 0;
  await connection.request("session/load", { sessionId, ...place });
  assert.match(spoken(), /^Both are done\./);
});

agent.stdin.end();
assert.deepEqual(await once(agent, "exit"), [0, null]);
console.log("finished");
