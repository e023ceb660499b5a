// The functions that the Python side may call.

/** @param {Walk} walk */
function modelOf({ serial, lines, boxes, suspects, doubts, veiled, hollow }) {
  const type = document.contentType;
  const isPlainText = !/html|svg|^image/.test(type) && document.body?.firstElementChild?.localName === "pre";
  const text = isPlainText ? (document.body.firstElementChild?.textContent ?? "") : null;
  return {
    serial,
    title: document.title,
    contentType: type,
    // The browser adds controls of its own around plain text and JSON.
    lines: text === null ? lines : [{ box: -1, kind: "pre", parts: [text] }],
    boxes,
    suspects: suspects.length,
    doubts,
    veiled,
    hollow,
  };
}

/** @param {number | null} serial the walk that the caller holds, or null to walk anew */
function readPage(serial) {
  const walk = serial === null ? walkPage() : currentWalk();
  return walk.serial === serial ? null : modelOf(walk);
}

/** @param {number} id @param {boolean} asTable */
function readScope(id, asTable) {
  const element = verified(id);
  if (!asTable) return modelOf(walkScope(element, false));
  const isTable = (/** @type {Element} */ step) => step.matches("table,[role=table],[role=grid],[role=treegrid]");
  const holdsTable =
    !isTable(element) && queryDeep("table,[role=table],[role=grid],[role=treegrid]", element).length > 0;
  const table = holdsTable ? null : nearest(element, isTable);
  return modelOf(walkScope(table ?? element, table !== null));
}

function takeSuspects() {
  const suspects = (latestWalk?.suspects ?? []).splice(0, 300);
  for (const element of suspects) checkedHosts.add(element);
  return suspects;
}

/** Takes what the debugger found. Returns whether the page now reads differently. @param {Node[]} nodes */
function adopt(nodes) {
  let matters = false;
  for (const node of nodes) {
    if (node.ownerDocument !== document) continue;
    if (node instanceof ShadowRoot) adoptRoot(node);
    else if (node instanceof Element) listening.add(node);
    matters ||=
      node instanceof ShadowRoot ||
      (node instanceof Element && !controlRole(node) && !node.matches("html,body") && node.checkVisibility());
  }
  if (matters) noteChange();
  return matters;
}

function finishAction() {
  endAction();
  actedOn = filledLast = guard = null;
}

/** @param {number} id */
const check = (id) => ({ control: describe(verified(id)), shown: isShown(elementOf(id)) });
/** @param {number} id */
const isStillShown = (id) => isShown(elementOf(id));
/** @param {number} id */
const frameBoxOf = (id) => frameBox(elementOf(id));

/** @param {number} id */
const elementIfAny = (id) => identities.get(id)?.element;

/** Sandboxed frames and error pages have no storage, and throw when it is touched. */
function clearWebStorage() {
  if (origin !== "null") for (const storage of [localStorage, sessionStorage]) storage.clear();
}

/** @type {Record<string, Function>} */
const exported = {
  readScope,
  check,
  find,
  pointAt,
  aim,
  relay,
  takeVerdict,
  beginAction,
  finishAction,
  settle,
  awaitChange,
  inspectField,
  fieldState,
  focusOn,
  startTyping,
  blurFocused,
  pasteIfDrawn,
  setPicker,
  selectOptions,
  offeredOptions,
  bestNames,
  fileInputOf,
  passwordValues,
  frameBoxOf,
  htmlOf,
  nextFrame,
  refuseIfDisabled,
  dropPoint,
  fieldStateIfThere,
  clearWebStorage,
  searchBoxOf,
  wasRestyled,
  isStillShown,
  briefTexts,
  insertSecret,
  hideValues,
  drawnText,
  secretBoxes,
  identitiesNow,
  listedRowOf,
  focusedControl,
  textAround,
  outlineOf,
  comingValue,
  ...engineFunctions,
};

/** One JSON string crosses the wire, however deep or large the result.
 * @param {string} name @param {unknown[]} args @param {boolean} withCuts so that a secret can be masked where it was cut */
async function call(name, args, withCuts) {
  const cuts = () => (withCuts ? [...cutTexts] : []);
  try {
    if (!exported[name]) throw new Fault("lacking", { ability: "LAYOUT" });
    return JSON.stringify({ value: (await exported[name](...args)) ?? null, cuts: cuts() });
  } catch (error) {
    if (error instanceof Fault) return JSON.stringify({ ...error.report, cuts: cuts() });
    if (error instanceof RangeError)
      return JSON.stringify({ fault: "too_large", limit: "the nesting that a script can follow" });
    throw error;
  }
}

Object.assign(globalThis, { tabyard: { call, adopt, takeSuspects, elementOf, elementIfAny } });
