// The `tabyard` global of the isolated world, through which browser/page/document.py calls into the page.

import { cutTexts, PageScriptError } from "./dom.js";
import { elementIfAny, elementOf } from "./element_refs.js";
import { adopt, takeSuspects } from "./snapshot.js";

/** @param {Record<string, Function>} api the functions that Python may call by name */
export function install(api) {
  /** Returns one JSON string, however deep or large the result.
   * @param {string} name @param {unknown[]} args @param {boolean} withCuts so that a secret can be masked where it was cut */
  async function call(name, args, withCuts) {
    const cuts = () => (withCuts ? [...cutTexts] : []);
    try {
      if (!api[name]) throw new PageScriptError("lacking", { ability: "LAYOUT" });
      return JSON.stringify({ value: (await api[name](...args)) ?? null, cuts: cuts() });
    } catch (error) {
      if (error instanceof PageScriptError) return JSON.stringify({ ...error.report, cuts: cuts() });
      if (error instanceof RangeError)
        return JSON.stringify({ fault: "too_large", limit: "the nesting that a script can follow" });
      throw error;
    }
  }

  // The others take or return nodes, which JSON cannot carry.
  Object.assign(globalThis, { tabyard: { call, adopt, takeSuspects, elementOf, elementIfAny } });
}
