// Builds the page scripts into src/tabyard/generated_js, which is committed so that installing Tabyard needs no Node.
// With --check it writes nothing, and fails if what is there is out of date.

import { buildSync } from "esbuild";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { unshadowForms } from "./unshadow_forms.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const OUTPUT = "src/tabyard/generated_js";
const INJECTED = "src/tabyard/browser/page/injected";
const TASKS = "src/tabyard/runtime/browser_tasks/scripts";

const sources = new Set(["scripts/bundle.mjs", "scripts/unshadow_forms.mjs"]);
const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** Bundles one entry point as a function that calls itself, and begins and ends with the given statements. */
function bundle(options, { first = "", last = "", rewrite = (script) => script } = {}) {
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: ROOT,
    bundle: true,
    format: "esm",
    write: false,
    metafile: true,
    // Names are kept, since an error in a page script is reported with its stack.
    minifyWhitespace: true,
    minifySyntax: true,
    ...options,
  });
  for (const path of Object.keys(metafile.inputs)) if (path !== "<stdin>") sources.add(path);
  return `(()=>{${first}${rewrite(outputFiles[0].text)}${last}})()\n`;
}

/** The tsconfig says which folder `#variant/` stands for. */
function isolatedWorld(variant, tsconfig, rewrite) {
  sources.add(tsconfig);
  // A popup's first page can inherit the world of its blank start, and must keep its element ids.
  const first = '"use strict";if(globalThis.tabyard?.call)return;';
  return bundle({ entryPoints: [`${INJECTED}/isolated_world/${variant}/main.js`], tsconfig }, { first, rewrite });
}

const pageWorld = (name) => bundle({ entryPoints: [`${INJECTED}/page_world/${name}.js`] });

// The task runner writes this script into a frame, so it needs it as text.
const define = { FRAGMENT_SCRIPT: JSON.stringify(bundle({ entryPoints: [`${TASKS}/fragment.js`] })) };
// This script's value is the holder, so that the page gets no global.
const holderEntry = {
  contents: 'import { taskHolder } from "./holder.js"; result = taskHolder;',
  resolveDir: join(ROOT, TASKS),
};

const files = {
  "isolated_world_early.js": bundle(
    { entryPoints: [`${INJECTED}/isolated_world/early.js`] },
    { first: "if(globalThis.tabyardEarly)return;" },
  ),
  "isolated_world_layout.js": isolatedWorld("layout", "tsconfig.json", unshadowForms),
  "isolated_world_no_layout.js": isolatedWorld("no_layout", "tsconfig.no_layout.json"),
  "page_checks.js": bundle({ entryPoints: [`${INJECTED}/page_checks/main.js`] }, { rewrite: unshadowForms }),
  "hooks.js": pageWorld("hooks"),
  "lite_listeners.js": pageWorld("lite_listeners"),
  "lite_polyfills.js": pageWorld("lite_polyfills"),
  "task_bridge.js": bundle({ entryPoints: [`${TASKS}/bridge.js`], define }),
  "task_holder.js": bundle({ stdin: holderEntry, define }, { first: "let result;", last: "return result" }),
};

// With these hashes a test tells, without Node, that a source was edited after the build.
const hashOf = (path) => createHash("sha256").update(read(path).replaceAll("\r\n", "\n")).digest("hex");
const hashes = Object.fromEntries([...sources].sort().map((path) => [path, hashOf(path)]));
files["source_hashes.json"] = `${JSON.stringify(hashes, null, 2)}\n`;

if (process.argv.includes("--check")) {
  const committed = Object.fromEntries(readdirSync(join(ROOT, OUTPUT)).map((name) => [name, read(join(OUTPUT, name))]));
  const stale = Object.keys({ ...committed, ...files }).filter((name) => committed[name] !== files[name]);
  if (stale.length) {
    console.error(`Out of date in ${OUTPUT}: ${stale.join(", ")}. Run \`make bundle\`.`);
    process.exitCode = 1;
  }
} else {
  rmSync(join(ROOT, OUTPUT), { recursive: true, force: true });
  mkdirSync(join(ROOT, OUTPUT));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(ROOT, OUTPUT, name), text);
}
