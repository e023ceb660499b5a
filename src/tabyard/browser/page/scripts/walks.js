// The latest walk, kept until the page changes.

/** @type {Walk | null} */
let latestWalk = null;
let walks = 0;
/** @type {Map<Element, Sight>} */
let walkedSights = new Map();
/** @type {ShadowRoot[]} */
let walkedRoots = [];
/** Elements that the debugger has been asked about already. @type {WeakSet<Element>} */
const checkedHosts = new WeakSet();

function walkPage() {
  mutations.disconnect();
  walkedSights = new Map();
  labelsByRoot = new Map();
  cutTexts.clear();
  changedSinceWalk = true;
  if (document.getElementsByTagName("*").length > MOST_ELEMENTS) throw tooMany();
  const walk = walkWhatIsSeen();
  numberControls(walk.known);
  watchForChanges(document);
  listenForChanges();
  changedSinceWalk = false;
  return (latestWalk = walk);
}

/** The latest walk, unless the page has changed since. */
function currentWalk() {
  if (mutations.takeRecords().length) noteChange();
  return changedSinceWalk || !latestWalk ? walkPage() : latestWalk;
}

/** @param {Element} scope @param {boolean} asTable */
function walkScope(scope, asTable) {
  const page = currentWalk();
  const walk = new Walker(scope, asTable).run();
  for (const { element, control } of walk.known.values())
    control.id = (page.known.get(element)?.control ?? describe(element)).id;
  return walk;
}
