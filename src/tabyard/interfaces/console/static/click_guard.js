// A guard that keeps a click from landing on something that the person has had no time to see.
//
// A button that decides something goes away once it is clicked, and another one, or the agent's page, is then under
// the pointer. The same happens when a card comes or goes just as the person clicks.

// Longer than the usual limit of a double click.
const PAUSE_MS = 700;
const SAME_SPOT_PX = 8;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let pauseTimer;
/** @type {{x: number, y: number, at: number} | null} */
let lastDecision = null;
let isPressIgnored = false;

const decidingButtons = () => document.querySelectorAll("button.decides");

/** Makes the deciding buttons ignore clicks for a moment. Call it when they have changed or moved. */
export function pauseDecidingButtons() {
  clearTimeout(pauseTimer);
  for (const button of decidingButtons()) button.ariaDisabled = "true";
  pauseTimer = setTimeout(() => decidingButtons().forEach((button) => (button.ariaDisabled = null)), PAUSE_MS);
}

/** @param {MouseEvent} event */
const decidingButtonOf = (event) => /** @type {Element} */ (event.target).closest("button.decides");

/** @param {MouseEvent} event */
function repeatsDecision({ clientX, clientY, timeStamp, detail }) {
  if (!lastDecision || Math.hypot(clientX - lastDecision.x, clientY - lastDecision.y) > SAME_SPOT_PX) return false;
  // The system's own count covers a person who has set a slower double click.
  return detail > 1 || timeStamp - lastDecision.at < PAUSE_MS;
}

/** @param {MouseEvent} event */
function guardClick(event) {
  // The keyboard presses the button that has the focus, wherever that has moved.
  if (!event.detail) return;
  if (event.type === "mousedown") {
    const isRepeat = repeatsDecision(event);
    isPressIgnored = isRepeat || decidingButtonOf(event)?.ariaDisabled === "true";
    if (!isRepeat) lastDecision = null;
  }
  if (isPressIgnored) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (event.type === "click" && decidingButtonOf(event)) {
    lastDecision = { x: event.clientX, y: event.clientY, at: event.timeStamp };
    pauseDecidingButtons();
  }
}

for (const type of /** @type {const} */ (["mousedown", "mouseup", "click"])) addEventListener(type, guardClick, true);
