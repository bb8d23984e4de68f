// It is run from the repository's top, and also covers the scripts outside web/.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import { dirname } from "node:path";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["web/src/api/schema.gen.d.ts"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error" } },
  { files: ["**/*.{js,cjs,mjs}"], languageOptions: { globals: globals.node } },
  { files: ["internal/browser/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: ["{web,vscode}/**/*.{ts,tsx}"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: dirname(import.meta.dirname) } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/^((inner|outer)HTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/]",
          message: "Text stays text: build nodes instead.",
        },
        {
          selector:
            "JSXText[value=/^(?!\\s*kilogo\\b)[^]*[A-Za-z]{2}/], JSXAttribute[name.name=/^(label|aria-label|title|hint|placeholder|alt|action)$/] > Literal[value=/[A-Z][a-z]/]",
          message: "Pass what users read through t.",
        },
        {
          selector: "CallExpression[callee.name=/^(t|rich|counted)$/]:not(:function *)",
          message: "Outside a function, a message would stay in English.",
        },
      ],
    },
  },
);
