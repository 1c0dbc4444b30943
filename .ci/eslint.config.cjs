const js = require("@eslint/js");

const globals = { document: "readonly", window: "readonly", setTimeout: "readonly" };

module.exports = [js.configs.recommended, { files: ["**/*.js"], languageOptions: { sourceType: "script", globals } }];
