// A build step that keeps a form's fields from hiding the form's own properties from a page script.
//
// In a form with <input name="children">, `form.children` is that input, in an isolated world too, and the browser
// offers no way to turn this off. So each read of a property that forms have is rewritten, from `node.children` to
// `unshadowed(node).children`, and the sources can treat a form like any other element.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const ts = require("typescript");

/** Runs in the page. A form's prototype has its real properties, and knows nothing of its fields. */
const RUNTIME =
  "const FORM_READER={get(form,name){" +
  "const value=Reflect.get(Object.getPrototypeOf(form),name,form);" +
  'return typeof value=="function"?value.bind(form):value}},' +
  "FormElement=HTMLFormElement," +
  "unshadowed=value=>value instanceof FormElement?new Proxy(value,FORM_READER):value;";

const parse = (name, text) => ts.createSourceFile(name, text, ts.ScriptTarget.Latest, name.endsWith(".js"));

/** The names of a form's properties and methods, inherited ones included, as TypeScript declares them. */
function formProperties() {
  const { statements } = parse("dom.d.ts", readFileSync(require.resolve("typescript/lib/lib.dom.d.ts"), "utf8"));
  const interfaces = statements.filter(ts.isInterfaceDeclaration);
  const namesOf = (type) =>
    interfaces
      .filter(({ name }) => name.text === type)
      .flatMap(({ members, heritageClauses = [] }) => [
        ...members.flatMap(({ name }) => name?.text ?? []),
        ...heritageClauses.flatMap(({ types }) => types.flatMap(({ expression }) => namesOf(expression.text))),
      ]);
  // `length` is read of arrays everywhere, and never of a form.
  return new Set(namesOf("HTMLFormElement").filter((name) => name !== "length"));
}

/** @param {string} script a bundle */
export function unshadowForms(script) {
  const names = formProperties();
  const insertions = [];
  const wrap = (node, after = "") =>
    // The space parts it from a keyword, as in `return(a||b).id`.
    insertions.push([node.getStart(), " unshadowed("], [node.getEnd(), `)${after}`]);
  const mayBeForm = (node) =>
    ![ts.SyntaxKind.ThisKeyword, ts.SyntaxKind.SuperKeyword].includes(node.kind) && node.text !== "document";

  function visit(node) {
    if (ts.isPropertyAccessExpression(node)) {
      if (names.has(node.name.text) && mayBeForm(node.expression) && !ts.isAssignmentTarget(node))
        // The call cuts an optional chain in two, so the second half must be optional as well.
        wrap(node.expression, ts.isOptionalChain(node) && !node.questionDotToken ? "?" : "");
    } else if (ts.isVariableDeclaration(node) && node.initializer && ts.isObjectBindingPattern(node.name)) {
      if (node.name.elements.some((each) => names.has((each.propertyName ?? each.name).text))) wrap(node.initializer);
    }
    ts.forEachChild(node, visit);
  }
  visit(parse("bundle.js", script));

  let result = RUNTIME;
  let copied = 0;
  for (const [position, text] of insertions.sort(([a], [b]) => a - b)) {
    result += script.slice(copied, position) + text;
    copied = position;
  }
  return result + script.slice(copied);
}
