import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      // Without this, a forgotten import or parameter would quietly mean the window's own.
      "no-restricted-globals": ["error", "close", "event", "find", "name", "open", "status", "top"],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
];
