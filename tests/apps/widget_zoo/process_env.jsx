// For libraries that expect the bundler to define all of `process.env`. Import it before them.

globalThis.process ??= { env: {} };
