// Reads form fields, and sets the few that take no keystrokes.

const PICKER_TYPES = new Set(["date", "time", "datetime-local", "month", "week", "color", "range"]);
const OPENER_CSS = "[aria-haspopup=listbox],[aria-haspopup=menu],[aria-haspopup=true]";
const CHOICE_CSS = "input[type=radio],input[type=checkbox],[role=radio],[role=checkbox],[role=switch]";
const MOST_BOXES = 12;

/** Where the focus was before a dropdown opened; that field is not its search box. @type {Element | null} */
let fieldBeforeOpening = null;
/** Of the running call. @type {Element | null} */
let filledLast = null;
/** @type {Set<Element>} */
let textBeforeOpening = new Set();

/** @param {Element} group */
function choicesIn(group) {
  const isOfSlots = group.getRootNode() !== document || shadowOf(group);
  const { known } = currentWalk();
  const choices = isOfSlots
    ? [...known.keys()].filter((other) => other.matches(CHOICE_CSS) && other !== group && isWithin(other, group))
    : queryDeep(CHOICE_CSS, group);
  return choices.filter((choice) => known.has(choice));
}

/** The field or group of choices that an element stands for: itself, what it labels, or what it wraps.
 * @param {Element} element @returns {Element | null} */
function fieldOf(element) {
  const { known } = currentWalk();
  if (element.matches(FIELD_CSS) || element.matches(OPENER_CSS)) return element;
  if (known.has(element) && !known.get(element)?.isRegion && known.get(element)?.control.role !== "clickable")
    return null;
  const drawn = [...known.keys()].find((other) => drawingOf(other)?.contains(element));
  const editor = nearest(element, isEditorRoot) ?? drawn;
  if (editor) return editor;
  const labelled = element.closest("label")?.control;
  if (labelled && known.has(labelled)) return labelled;
  const next = element.nextElementSibling;
  if (next && !known.has(element) && (known.get(next)?.control.role === "clickable" || next.matches(OPENER_CSS)))
    return next;
  // A caption stands for the one field, or the one set of choices, that shares its wrapper.
  for (let wrapper = element, level = 0; level < 3 && wrapper !== document.body; level++) {
    const fields = queryDeep(FIELD_CSS, wrapper).filter((field) => known.has(field));
    const follows =
      fields.length && (!level || element.compareDocumentPosition(fields[0]) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (follows && fields.length === 1) return fields[0];
    if (follows && fields.every((field) => field.matches(CHOICE_CSS))) return wrapper;
    if (follows && fields.every(isOneCharacterBox)) return fields[0];
    if (fields.length || !wrapper.parentElement || element.matches("h1,h2,p")) break;
    wrapper = wrapper.parentElement;
  }
  return labelled ?? null;
}

/** @param {Element} element */
const isOneCharacterBox = (element) => element instanceof HTMLInputElement && roomIn(element) === 1;

/** One of a row of narrow boxes holds one character, whether or not it says so. @param {HTMLInputElement} box */
function roomIn(box) {
  const isNarrow = box.maxLength < 0 && /^(text|tel|number|password)$/.test(box.type) && box.offsetWidth <= 64;
  const row = isNarrow ? [...(box.parentElement?.parentElement?.querySelectorAll("input") ?? [])] : [];
  return !box.closest("td") && row.filter((other) => other.offsetWidth === box.offsetWidth).length >= 4
    ? 1
    : box.maxLength;
}

/** The boxes of a code that is split over several fields, from this one on. @param {HTMLInputElement} first */
function splitBoxes(first) {
  if (roomIn(first) < 1 || roomIn(first) > 6) return [];
  /** @param {Element} box */
  const labelOf = (box) => withoutNumbers(labelText(labelsOf(box), box) || box.ariaLabel || "");
  /** A box with a label of its own, such as "ZIP" after "State", is another field. @param {HTMLInputElement} box */
  const continues = (box) =>
    roomIn(box) >= 1 &&
    roomIn(box) <= 6 &&
    (roomIn(box) + roomIn(first) === 2 || ["", labelOf(first)].includes(labelOf(box)));
  let wrapper = first.parentElement;
  for (let level = 0; wrapper && level < 3; wrapper = wrapper.parentElement, level++) {
    const inputs = [...wrapper.querySelectorAll("input")].filter((input) => currentWalk().known.has(input));
    if (inputs.length < 2) continue;
    const rest = inputs.slice(inputs.indexOf(first));
    const end = rest.findIndex((input) => !continues(input));
    return rest.slice(0, end < 0 ? undefined : end);
  }
  return [];
}

/** All the boxes of the split code that this one is a part of. @param {Element} element @returns {Element[]} */
function rowOfBoxes(element) {
  if (!(element instanceof HTMLInputElement) || roomIn(element) < 1 || roomIn(element) > 6) return [];
  const wrapper = element.parentElement?.parentElement?.parentElement ?? element.parentElement;
  const inputs = [...(wrapper?.querySelectorAll("input") ?? [])];
  const at = inputs.indexOf(element);
  const rows = inputs.slice(Math.max(at - MOST_BOXES, 0), at + 1).map(splitBoxes);
  return rows.find((row) => row.length > 1 && row.includes(element)) ?? [];
}

/** Everything that a field is called. A box of a split code also goes by the names of the first box and of their group.
 * @param {Element} element */
function cluesOf(element) {
  const row = rowOfBoxes(element);
  const fields = [element, ...row.slice(0, 1)];
  const group = row.length ? element.closest("fieldset,[role=group]") : null;
  const names = [
    ...fields.flatMap((field) => currentWalk().known.get(field)?.aliases ?? []),
    ...fields.flatMap((field) => ["name", "id", "placeholder"].map((name) => field.getAttribute(name))),
    group?.getAttribute("aria-label") ?? group?.querySelector("legend")?.textContent,
    element.matches("[type=search],[role=searchbox]") ? "search" : "",
  ];
  return {
    names: names.flatMap((name) => (name ? [name.slice(0, 200)] : [])),
    autocomplete: fields.map((field) => field.getAttribute("autocomplete") ?? "").join(" "),
  };
}

/** What Python needs to tell whether a field is sensitive, and to mask its value. @param {Element} element */
function sensitivityOf(element) {
  const around = [...(element.closest("form") ?? document).querySelectorAll("input:not([type=hidden]),select")];
  const at = around.indexOf(element);
  /** A card's number shows what its field is. @param {Element} other */
  const asNeighbour = (other) => ({
    ...cluesOf(other),
    digits: isPassword(other) ? "" : (/^[\d -]{14,19}$/.exec(valueOf(other))?.[0] ?? ""),
  });
  return {
    ...cluesOf(element),
    neighbours: at < 0 ? [] : around.slice(Math.max(at - 4, 0), at + 3).map(asNeighbour),
    characterBoxes: rowOfBoxes(element).filter(isOneCharacterBox).length,
    parameter: element.getAttribute("name") ?? "",
    hidesValue: sensitiveFields.has(element),
  };
}

/** @param {Element} element */
function fieldKind(element) {
  const role = controlRole(element);
  if (element instanceof HTMLInputElement && PICKER_TYPES.has(element.type)) return "picker";
  if (drawingOf(element)) return "editor";
  if (role === "select" || role === "file" || role === "slider") return role;
  if (TOGGLE_ROLES.has(role ?? "") || element.hasAttribute("aria-pressed")) return "toggle";
  const editable =
    role !== "button" && (isNativeField(element) || /** @type {HTMLElement} */ (element).isContentEditable);
  if (editable && !(role === "combobox" && isReadOnly(element))) return isNativeField(element) ? "text" : "editor";
  if (role === "combobox" || ariaRole(element) === "listbox" || element.matches(OPENER_CSS)) return "dropdown";
  if (role === "textbox" || role === "number") return "editor";
  if (currentWalk().known.get(element)?.control.role === "clickable") return "dropdown";
  return !role && choicesIn(element).length ? "group" : "";
}

/** @param {number} id */
function inspectField(id) {
  const element = fieldOf(verified(id)) ?? elementOf(id);
  filledLast = element;
  fieldBeforeOpening = focusedElement();
  textBeforeOpening = new Set(currentWalk().shown.map((text) => text.element));
  const kind = fieldKind(element);
  const radios =
    element instanceof HTMLInputElement && element.type === "radio" && element.name
      ? queryDeep(`input[type=radio][name="${CSS.escape(element.name)}"]`).filter((radio) =>
          currentWalk().known.has(radio),
        )
      : [];
  const boxes = kind === "text" && element instanceof HTMLInputElement ? splitBoxes(element) : [];
  return {
    kind,
    control: describe(element),
    type: element instanceof HTMLInputElement ? element.type : tagOf(element),
    placeholder: element.getAttribute("placeholder") ?? "",
    secret: isPassword(element),
    ...sensitivityOf(element),
    origin,
    disabled: isDisabled(element),
    readonly: isReadOnly(element),
    shown: isShown(element),
    multiple: element.hasAttribute("multiple"),
    // What a code editor suggests are words, not values.
    suggests: element.matches(
      "[role~=combobox i],:is([aria-autocomplete=list],[aria-autocomplete=both]):not([aria-multiline=true])",
    ),
    choices: (kind === "group" ? choicesIn(element) : radios).map(describe),
    boxes: boxes.map((box) => ({ control: describe(box), length: roomIn(box), parameter: box.name })),
  };
}

/** @param {number} id */
function fieldState(id) {
  const element = elementOf(id);
  const editor = element instanceof HTMLElement && element.isContentEditable;
  const drawing = drawingOf(element);
  return {
    value: drawing
      ? shownLines(drawing, () => false, Infinity).join("\n")
      : editor
        ? element.innerText
        : valueOf(element),
    drawn: Boolean(drawing),
    // Widgets show what was chosen in a chip beside their field.
    around: shownText(
      nearest(element, (step) => step.getBoundingClientRect().width > element.getBoundingClientRect().width + 30) ??
        element.parentElement ??
        element,
      () => false,
    ).slice(0, 1000),
    checked: isChecked(element),
    full:
      element instanceof HTMLInputElement && element.maxLength === element.value.length && !/[\W_]/.test(element.value),
    focused: isWithin(focusedElement(), element),
    collapsed: element.getAttribute("aria-expanded") === "false",
  };
}

/** @param {number} id */
const fieldStateIfThere = (id) => (identities.get(id)?.element.isConnected ? fieldState(id) : null);

/** @param {number} id */
function focusOn(id) {
  const element = /** @type {HTMLElement} */ (elementOf(id));
  (
    nearest(
      element,
      (step) => /** @type {HTMLElement} */ (step).tabIndex >= 0 || step.hasAttribute("tabindex") || isEditorRoot(step),
    ) ?? element
  )
    // @ts-expect-error every element that can be focused has the method
    .focus();
  return (
    isWithin(focusedElement(), element) ||
    (isWithin(element, /** @type {Element} */ (focusedElement())) && focusedElement() !== document.body)
  );
}

/** Focuses a field and selects what it holds, so that typing replaces it. @param {number} id */
function startTyping(id) {
  const element = elementOf(id);
  const focused = focusOn(id);
  // Checked after focusing: some fields are read-only until then, to keep autofill away.
  if (isReadOnly(element)) throw new Fault("readonly");
  if (drawingOf(element)) return focused;
  if (!isNativeField(element) && !(/** @type {HTMLElement} */ (element).isContentEditable)) throw new Fault("readonly");
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
  return focused;
}

/** Code editors indent what is typed, and take what is pasted as it is. The clipboard is not touched.
 * @param {number} id @param {string} text @returns {boolean} whether the editor took it */
function pasteIfDrawn(id, text) {
  const field = elementOf(id);
  if (!drawingOf(field)) return false;
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}

function blurFocused() {
  /** @type {HTMLElement | null} */ (focusedElement())?.blur();
}

/** @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Dates, times, colours and ranges: their keys depend on the locale, so the value is set.
 * @param {number} id @param {string} text */
function setPicker(id, text) {
  const input = /** @type {HTMLInputElement} */ (elementOf(id));
  const value = input.type === "datetime-local" ? text.trim().replace(" ", "T") : text.trim();
  const trial = Object.assign(document.createElement("input"), { type: input.type });
  trial.value = value;
  const accepted =
    input.type === "range"
      ? value !== "" && !Number.isNaN(Number(value))
      : input.type === "color"
        ? /^#[\da-f]{6}$/i.test(value)
        : trial.value !== "" || value === "";
  if (!accepted) throw new Fault("malformed");
  input.focus();
  if (isReadOnly(input)) throw new Fault("readonly");
  input.value = value;
  announceChange(input);
  return input.type === "range" || input.type === "color" ? value : trial.value;
}

/** The indexes of the best matches among names. @param {string[]} names @param {string} wanted */
function bestNames(names, wanted) {
  const ranks = names.map((name) => nameRank(name, wanted));
  const best = ranks.reduce((a, b) => Math.min(a, b), Infinity);
  return {
    partial: best >= RANK.namePart,
    indexes: ranks.flatMap((rank, i) => (rank === best && best < Infinity ? i : [])),
  };
}

/** @param {number} id @param {string[]} wanted @returns {string} the value as it should now read */
function selectOptions(id, wanted, isExact = false) {
  const select = /** @type {HTMLSelectElement} */ (elementOf(id));
  const options = offeredBy(select);
  const names = options.map((option) => tidy(option.label));
  const chosen = wanted.map((text) => {
    const { partial, indexes } = bestNames(names, text);
    if (partial && isExact) indexes.length = 0;
    const option =
      (partial && options.find(({ value }) => value === text)) ||
      ((indexes.length === 1 || !partial) && options[indexes[0]]);
    if (!option)
      throw new Fault("no_option", {
        wanted: text,
        options: indexes.length ? indexes.map((i) => names[i]) : names,
        several: indexes.length > 1,
      });
    if (option.matches(":disabled")) throw new Fault("option_disabled", { wanted: text });
    return option;
  });
  select.focus();
  for (const option of select.options) option.selected = chosen.includes(option);
  announceChange(select);
  return options
    .filter((option) => chosen.includes(option))
    .map((option) => tidy(option.label))
    .join(", ");
}

/** The options that a custom dropdown offers now. @param {number} id */
function offeredOptions(id) {
  const field = identities.get(id)?.element;
  const { known } = currentWalk();
  const own = field
    ? [
        ...referenced(field, "aria-controls"),
        ...referenced(field, "aria-owns"),
        ...(ariaRole(field) === "listbox" ? [field] : []),
      ]
    : [];
  const all = [...known.values()].filter(
    ({ element, control }) => /^(option|menuitem|treeitem)$/.test(control.role) || /^menuitem/.test(ariaRole(element)),
  );
  const owned = all.filter(({ element }) => own.some((list) => isWithin(element, list)));
  const isExpanded = field?.getAttribute("aria-expanded") === "true";
  const options = own.length ? owned : all.filter(({ element }) => isExpanded || !textBeforeOpening.has(element));
  if (!options.length && field && !isNativeField(field)) {
    // Options that have no role are whatever text the opening brought.
    const brought = currentWalk().shown.filter(
      ({ element }) =>
        !textBeforeOpening.has(element) && (!isWithin(element, field) || element.closest("[role=listbox] a")),
    );
    const holders = brought.map(
      ({ element }) => nearest(element, (step) => known.has(step) && !known.get(step)?.isRegion) ?? element,
    );
    return { multiple: false, options: [...new Set(holders)].slice(0, 500).map(describe) };
  }
  const list = options[0] && nearest(options[0].element, (step) => ariaRole(step) === "listbox");
  return {
    multiple: list?.getAttribute("aria-multiselectable") === "true",
    options: options.map(({ control }) => control),
  };
}

/** The text field that an open dropdown has given the focus to. @param {number} id */
function searchBoxOf(id) {
  const focused = focusedElement();
  const isOwn = focused && (focused !== fieldBeforeOpening || isWithin(focused, elementOf(id)));
  return isOwn && fieldKind(focused) === "text" && !isReadOnly(focused) ? describe(focused) : null;
}

/** The file input that an element is, labels or wraps. @param {number} id */
function fileInputOf(id) {
  const element = elementOf(id);
  const labelled = element.closest("label")?.control;
  const inputs = [element, ...(labelled ? [labelled] : []), ...queryDeep("input", element)].filter((input) =>
    input.matches("input[type=file]"),
  );
  return new Set(inputs).size === 1 ? describe(inputs[0]) : null;
}

const passwordValues = () => queryDeep("input").filter(isPassword).map(valueOf).filter(Boolean);
