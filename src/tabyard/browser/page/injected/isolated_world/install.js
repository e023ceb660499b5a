// The `tabyard` global of the isolated world, through which browser/page/document.py calls into the page.

import { cutTexts, PageScriptError } from "./dom.js";
import { elementIfAny, elementOf } from "./element_refs.js";
import { connectHooks } from "./page_changes.js";
import { applyMasks, unsearchedTexts } from "./secret_search.js";
import { adopt, takeSuspects } from "./snapshot.js";

// The functions whose results depend on the document's text, and which can be run again.
const READS_TEXT = new Set([
  ...[
    "readPage",
    "readScope",
    "scanAt",
    "find",
    "pointAt",
    "check",
    "focusedControl",
    "textAround",
    "listedRowOf",
    "textsAndRows",
  ],
  ...["beginEdit", "editedText", "openedField", "saveButtonOf", "codeEditorText"],
  ...["inspectField", "fieldState", "fieldStateIfThere", "dangerOfKey", "sideEffects"],
  ...["bestNames", "optionsIfMultiple", "readSelect", "matchRows", "partOfSelect"],
  ...["shownDate", "dateSections", "sliderMarks"],
  ...[
    "findPhrase",
    "hoverSpotForName",
    "insertionState",
    "paneContent",
    "searchablePanes",
    "textInPane",
    "uploadPartsOf",
  ],
  ...["choiceOptions", "choiceSurface"],
  ...["checkPage", "readVitals", "elementsInAreas"],
]);
// The failures that name an element or ask for a search. Nothing has been done when they are raised.
const FAULTS_WITH_TEXT = new Set(["changed", "covered", "unsearched"]);

/** @param {Record<string, Function>} api the functions that Python may call by name
 * @param {object} [shared] helpers for a script that is sent later, and adds its own functions to `api` */
export function install(api, shared) {
  /** @param {string} name @param {unknown[]} args @returns {Promise<{value?: unknown, fault?: string, limit?: string}>} */
  async function reportOf(name, args) {
    try {
      if (!api[name]) throw new PageScriptError("lacking", { ability: "LAYOUT" });
      return { value: (await api[name](...args)) ?? null };
    } catch (error) {
      if (error instanceof PageScriptError) return error.report;
      if (error instanceof RangeError) return { fault: "too_large", limit: "the nesting that a script can follow" };
      throw error;
    }
  }

  /** Returns one line of JSON, however deep or large the result. With `masks`, a second may have texts to search.
   * @param {string} name @param {unknown[]} args
   * @param {import("./secret_search.js").Masks | null} masks null if there is no secret */
  async function call(name, args, masks) {
    applyMasks(masks);
    const report = await reportOf(name, args);
    // A secret that the document has not been told of yet is masked by Python, also where it was cut.
    const result = JSON.stringify({ ...report, cuts: masks ? [...cutTexts] : [] });
    const needsSearch =
      masks && report.fault !== "too_large" && (READS_TEXT.has(name) || FAULTS_WITH_TEXT.has(report.fault ?? ""));
    return needsSearch ? `${result}\n${JSON.stringify(unsearchedTexts())}` : result;
  }

  connectHooks();
  // The others take or return nodes, which JSON cannot carry.
  Object.assign(globalThis, { tabyard: { call, adopt, takeSuspects, elementOf, elementIfAny, api, shared } });
}
