import assert from "node:assert/strict";
import { test } from "node:test";
import { merge, preferencesFrom, type Preferences } from "../src/preferences";

const of = (values: Preferences) => preferencesFrom((name) => values[name]);
const look = (local: Preferences, shared: Preferences) => ({ local: of(local), shared: of(shared) });

test("a new machine is offered what is shared, and adds only what is missing", () => {
  assert.deepEqual(merge(look({ model: "b/b", language: "de" }, { model: "a/a" }), undefined), {
    shared: of({ model: "a/a", language: "de" }),
    incoming: [["model", "a/a"]],
  });
});

test("an offer that was declined is not repeated, and does not undo the other machine's choice", () => {
  const declined = look({ model: "b/b" }, { model: "a/a" });
  assert.deepEqual(merge(declined, declined), { shared: of({ model: "a/a" }), incoming: [] });
});

test("changes on both sides meet, removals included", () => {
  const both = { model: "a/a", language: "de" };
  assert.deepEqual(merge(look({ model: "b/b", language: "de" }, { model: "a/a" }), look(both, both)), {
    shared: of({ model: "b/b" }),
    incoming: [["language", ""]],
  });
});

test("no other setting travels, in either direction", () => {
  const foreign = { "sandbox.enabled": "false", "provider.openai.options.apiKey": "sk-dummy" };
  assert.deepEqual(merge({ local: { ...of({}), ...foreign }, shared: foreign }, undefined), { shared: of({}), incoming: [] });
});
