// Finds controls that have no accessible name. The names in a view would not do: those also come from nearby text
// and from icons' classes, which a screen reader does not announce.

import { kindOf } from "./labels.js";
import { closestBox } from "./scan.js";
import { childrenOf, currentWalk, referencedBy } from "./shared.js";

const NAMED_BY_CONTENT =
  "button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem";
const NAMED_BY_AUTHOR = "textbox searchbox combobox slider spinbutton";
/** @param {string} roles */
const withRoles = (roles) => roles.split(" ").map((role) => `[role=${role}]`);
const FIELDS = ["input", "select", "textarea", ...withRoles(NAMED_BY_AUTHOR)].join();
const WITH_ROLE = withRoles(`${NAMED_BY_AUTHOR} ${NAMED_BY_CONTENT}`).join();
export const CONTROLS = ["a[href]", "button", "summary", FIELDS, WITH_ROLE].join();

/** An icon font's private characters are not spoken. @param {string | null | undefined} text */
const isSpoken = (text) => /[^\s\p{Co}\p{Cf}]/u.test(text ?? "");

/** @param {PageScan} scan @returns {PageFinding[]} */
export function unnamedControls(scan) {
  const { controls } = currentWalk();
  return scan.boxes.flatMap((box) => {
    const { element, style } = box;
    if (!element.matches(CONTROLS) || style.visibility !== "visible") return [];
    // A transparent field under a drawn one is still what the keyboard reaches.
    const isReachable = box.isShown || (controls.has(element) && /** @type {HTMLElement} */ (element).tabIndex >= 0);
    if (!isReachable || hasName(element)) return [];
    if (closestBox(box, (each) => each.element.matches("[aria-hidden=true],[inert]"))) return [];
    const control = controls.get(element)?.control;
    const stated = element.getAttribute("role") ?? "";
    const role = element.matches(WITH_ROLE) ? stated.toLowerCase() : (control?.role ?? "control");
    const hint = control?.name ? [" (the view calls it ", { quoted: control.name }, ")"] : [];
    const detail = [`${role} with no accessible name`, ...hint];
    return [
      {
        kind: "unnamed",
        element,
        text: "",
        detail,
        key: kindOf(element) + role + (control?.guessed ? control.name : ""),
      },
    ];
  });
}

/** Whether the accessible name computation gives any text. @param {Element} element */
function hasName(element) {
  const labelledBy = element.ariaLabelledByElements ?? referencedBy(element, "aria-labelledby");
  if (labelledBy.some((label) => hasText(label, null, !label.checkVisibility()))) return true;
  if (hasAttributeText(element, "aria-label", "title")) return true;
  const labels = /** @type {HTMLInputElement} */ (element).labels ?? [];
  if ([...labels].some((label) => label.checkVisibility() && hasText(label, element, false))) return true;
  if (element.matches("input[type=submit],input[type=reset]") && !element.hasAttribute("value")) return true;
  if (element.matches("input[type=submit],input[type=reset],input[type=button],input[type=image]"))
    return hasAttributeText(element, "value", "alt");
  if (element.matches(FIELDS)) return hasAttributeText(element, "placeholder", "aria-placeholder");
  return hasText(element, null, false);
}

/** @param {Element} element @param {string[]} names */
const hasAttributeText = (element, ...names) => names.some((name) => isSpoken(element.getAttribute(name)));

/** Whether a node adds any text to a name. @param {Node} node @param {Element | null} named the control in a label
 * @param {boolean} withHidden @returns {boolean} */
function hasText(node, named, withHidden) {
  if (node instanceof Text) return isSpoken(node.data);
  if (!(node instanceof Element) || node === named || node.matches("style,script,desc")) return false;
  if (node instanceof SVGTitleElement) return isSpoken(node.textContent);
  const { display, visibility } = getComputedStyle(node);
  if (!withHidden && (display === "none" || visibility !== "visible")) return false;
  if (hasAttributeText(node, "aria-label", "alt", "title")) return true;
  if (referencedBy(node, "aria-labelledby").some((label) => isSpoken(label.textContent))) return true;
  const generated = ["::before", "::after"].map((pseudo) => getComputedStyle(node, pseudo).content);
  if (generated.some((content) => isSpoken(content.match(/"([^"]*)"$/)?.[1]))) return true;
  return childrenOf(node).some(
    (child) =>
      (withHidden || !(child instanceof Element && child.matches("[aria-hidden=true]"))) &&
      hasText(child, named, withHidden),
  );
}
