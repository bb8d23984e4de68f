// Writes the API's types from the server's OpenAPI document. With --check, only compares.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import openapi, { astToString, COMMENT_HEADER } from "openapi-typescript";

const file = "src/api/schema.gen.d.ts";
const [program, ...prefix] = process.env.KILOGO_BIN ? [process.env.KILOGO_BIN] : ["go", "run", "../cmd/kilogo"];
const described = execFileSync(program, [...prefix, "serve", "--openapi"], { encoding: "utf8" });
const types = COMMENT_HEADER + astToString(await openapi(described));

if (!process.argv.includes("--check")) {
  writeFileSync(file, types);
} else if (readFileSync(file, "utf8") !== types) {
  console.error(`Not current: ${file}. Run "npm run schema" and commit the result.`);
  process.exit(1);
}
