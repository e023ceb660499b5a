// One pass over the drawn tree, deciding what each node adds to the page model.

const MOST_ELEMENTS = 150_000;
const SMALL_PAGE = 300;
const DEEPEST = 2_500;
const NEVER_DRAWN = new Set([
  "script",
  "style",
  "noscript",
  "template",
  "head",
  "link",
  "meta",
  "source",
  "col",
  "colgroup",
]);
const UNDRAWN_CONTENT = new Set(["iframe", "frame", "video", "audio", "canvas", "object", "img", "progress", "meter"]);
const INLINE_DISPLAY = /^(inline|contents|ruby|math)/;
const SPACES = { opening: " ", closing: " " };
// A wider gap between two texts on a line parts them as a space would.
const WORD_GAP_PX = 6;
const SHADOW_HOSTS = /-|^(div|span|section|article|aside|main|nav|header|footer|p|body)$/;

/** @typedef {{children: Node[], next: number, sight: Sight, place: Place, leave?: () => void}} Level */

const tooMany = () => new Fault("too_large", { limit: `${MOST_ELEMENTS.toLocaleString("en")} elements` });

class Walker extends LineWriter {
  /** @param {Element | null} scope the one element to read, or null for the page @param {boolean} asTable */
  constructor(scope, asTable) {
    super();
    this.scope = scope;
    this.asTable = asTable;
    // Nothing shows that an element with children has a closed root.
    // Asking the debugger about each one is affordable once, on a small page.
    this.checksEveryHost = walks === 1 && document.getElementsByTagName("*").length <= SMALL_PAGE;
    this.elements = 0;
    this.heading = "";
    /** @type {Rect | null} */
    this.lastText = null;
    /** @type {Map<Element | null, number>} */
    this.rowGroups = new Map();
  }

  run() {
    if (!this.scope) walkedRoots = [];
    const start = this.scope ?? document.documentElement;
    const above = start && parentOf(start);
    const sight = start && (above ? sightOf(above) : pageSight());
    /** @type {Place} */
    const place = {
      box: null,
      kind: "",
      pointer: false,
      inControl: false,
      inTable: false,
      row: null,
      label: null,
      code: false,
      depth: 0,
    };
    if (sight) this.visit(start, sight, place);
    this.endLine(place);
    const focused = this.walk.known.get(/** @type {Element} */ (focusedElement()));
    if (focused && !focused.isRegion) focused.control.focused = true;
    this.dropRepeatedLabels();
    return this.walk;
  }

  /** @param {Element} element @param {Sight} outer @param {Place} around */
  visit(element, outer, around) {
    this.read({ children: [element], next: 0, sight: outer, place: around });
  }

  /** Keeps its own stack, since pages nest deeper than scripts can recurse. @param {Level} first */
  read(first) {
    const levels = [first];
    while (levels.length) {
      const level = levels[levels.length - 1];
      const child = level.children[level.next++];
      if (!child) {
        levels.pop();
        level.leave?.();
      } else if (child instanceof Text) {
        this.text(child, level.sight, level.place);
      } else if (child instanceof Element) {
        const inner = this.enter(child, level.sight, level.place);
        if (inner) levels.push(inner);
      }
    }
  }

  /** @param {Element} element @param {Sight} outer @param {Place} around @returns {Level | void} */
  enter(element, outer, around) {
    if (++this.elements > MOST_ELEMENTS) throw tooMany();
    if (around.depth > DEEPEST) throw new Fault("too_large", { limit: `${DEEPEST.toLocaleString("en")} levels` });
    const tag = tagOf(element);
    if (NEVER_DRAWN.has(tag)) return;
    const style = getComputedStyle(element);
    const display = style.display;
    if (display === "none") return;
    if (tag === "br") return this.lineBreak(around);
    const aria = ariaRole(element);
    const sight = sightInto(element, style, display, isInTopLayer(element) ? topLayerSight(outer) : outer);
    walkedSights.set(element, sight);
    if (sight.isPositioned) this.walk.overlays.push(sight);
    const { box, kind, inControl, inTable, row, label, code } = around;
    // Copied field by field, since a spread is several times slower before the code is optimised.
    const place = {
      box,
      kind,
      pointer: inControl || style.cursor === "pointer",
      inControl,
      inTable,
      row,
      label,
      code,
      depth: around.depth + 1,
    };
    if (around.inTable && !this.captures) {
      if (tag === "tr" || aria === "row") return this.row(element, sight, place, around);
      if (around.row && (tag === "td" || tag === "th" || CELL_ROLES.has(aria)))
        return this.cell(element, tag, aria, sight, place);
    }
    const role = controlRole(element, tag, aria);
    const region =
      role || this.captures || (display === "inline" && !aria && tag !== "output")
        ? undefined
        : this.regionOf(element, tag, aria, sight);
    const isBlock = region || !INLINE_DISPLAY.test(display);
    const firstLine = isBlock ? this.open(element, tag, aria, region, place, around) : 0;
    const { opening, closing } = isBlock
      ? NO_MARKS
      : display.startsWith("inline-")
        ? SPACES
        : marksAround(element, tag, style);
    if (opening) this.parts.push(opening);
    const asControl =
      role ??
      (!region && looksClickable(element, tag, place, around)
        ? this.clickable(element, sight, place, around)
        : undefined);
    if (asControl) this.control(element, asControl, sight, place);
    const leave = () => {
      if (closing && opening !== " " && this.parts.at(-1) === opening) this.parts.pop();
      else if (closing) this.parts.push(closing);
      if (!isBlock) return;
      this.endLine(place);
      if (tag === "li") this.bullet = "";
      if (display === "table-row" || (display === "flex" && style.flexDirection.startsWith("row")))
        this.joinLines(firstLine, place);
    };
    return { children: asControl ? [] : this.childrenToRead(element, tag, sight, place), next: 0, sight, place, leave };
  }

  /** @param {Element} element @param {string} tag @param {string} aria @param {Sight} sight */
  regionOf(element, tag, aria, sight) {
    if (this.asTable && element === this.scope) return { id: 0, role: "table", name: regionName(element) };
    return regionOf(element, tag, aria, sight);
  }

  /** Starts a block, and returns the number of its first line.
   * @param {Element} element @param {string} tag @param {string} aria @param {Region | undefined} region @param {Place} place @param {Place} around */
  open(element, tag, aria, region, place, around) {
    this.endLine(around);
    this.blocks++;
    const level = /^h[1-6]$/.test(tag)
      ? tag
      : aria === "heading"
        ? `h${Math.min(6, Number(element.getAttribute("aria-level")) || 2)}`
        : "";
    if (this.captures) {
      this.heading ||= level;
      return this.walk.lines.length;
    }
    place.box = { parent: around.box, element, region, index: -1 };
    if (level || tag === "pre" || tag === "code") place.kind = level || "pre";
    if (tag === "li") this.bullet = this.bulletOf(element, around);
    const table = around.inTable && region?.role === "region" ? nearestTable(around.box) : null;
    if (table && region) [table.scrolled, region.scrolled] = [region.scrolled, undefined];
    if (region?.role === "table") Object.assign(place, { inTable: true, row: null });
    else if (tag === "table") place.inTable = around.inTable && !around.row;
    return this.walk.lines.length;
  }

  /** @param {Element} item @param {Place} around */
  bulletOf(item, around) {
    const list = around.box?.element;
    if (!(list instanceof HTMLOListElement)) return "-";
    const first = list.reversed && !list.hasAttribute("start") ? list.childElementCount : list.start;
    const previous = this.rowGroups.get(list);
    const number =
      /** @type {HTMLLIElement} */ (item).value ||
      (previous === undefined ? first : previous + (list.reversed ? -1 : 1));
    this.rowGroups.set(list, number);
    return `${number}.`;
  }

  /** @param {Element} element @param {string} tag @param {Sight} sight @param {Place} place */
  content(element, tag, sight, place) {
    this.read({ children: this.childrenToRead(element, tag, sight, place), next: 0, sight, place });
  }

  /** Writes what the element draws by itself. @param {Element} element @param {string} tag @param {Sight} sight @param {Place} place */
  childrenToRead(element, tag, sight, place) {
    if (tag === "iframe" || tag === "frame") this.frame(element, sight, place);
    else if (tag === "img" && !place.inControl) this.image(/** @type {HTMLImageElement} */ (element), sight);
    else if (tag === "progress" || tag === "meter") this.gauge(/** @type {HTMLProgressElement} */ (element), sight);
    else if (tag === "label") this.label(/** @type {HTMLLabelElement} */ (element), sight, place);
    else if (tag === "code" || tag === "kbd") place.code = true;
    if (UNDRAWN_CONTENT.has(tag) || sight.hidesContent) return [];
    if (tag === "svg" && !element.querySelector("text,a,foreignObject,[role],[tabindex]")) return [];
    const shadow = shadowOf(element);
    if (shadow) {
      watchForChanges(shadow);
      if (!this.scope) walkedRoots.push(shadow);
    } else if (!element.firstChild || tag.includes("-") || element.firstElementChild?.hasAttribute("slot")) {
      this.emptyOrCustom(element, tag, sight, place);
    } else if (this.checksEveryHost && SHADOW_HOSTS.test(tag) && !checkedHosts.has(element)) {
      this.walk.suspects.push(element);
    }
    const isFolded = tag === "details" && !element.hasAttribute("open");
    return isFolded ? [...element.querySelectorAll(":scope > summary")].slice(0, 1) : childrenOf(element, tag, shadow);
  }

  /** A box with nothing in it may be drawn by CSS, or by a closed root that the HTML declared.
   * @param {Element} element @param {string} tag @param {Sight} sight @param {Place} place */
  emptyOrCustom(element, tag, sight, place) {
    if (place.inControl && !tag.includes("-")) return;
    if (!isBoxShown(element, sight)) return;
    const generated = element.firstChild || place.inControl ? "" : generatedText(element);
    if (hasWords(generated) && isLegible(sight)) this.parts.push(generated);
    else if (SHADOW_HOSTS.test(tag) && !checkedHosts.has(element)) this.walk.suspects.push(element);
  }

  /** @param {Text} node @param {Sight} sight @param {Place} place */
  text(node, sight, place) {
    const { data } = node;
    const verbatim = place.kind === "pre" && !this.captures;
    if (!data.trim()) return void ((this.parts.length || this.captures) && this.parts.push(verbatim ? data : " "));
    const rect = shownRect(node, sight);
    const last = this.lastText;
    if (!rect) return;
    this.lastText = place.code ? null : rect;
    if (
      last &&
      !place.code &&
      !verbatim &&
      rect.left - last.right > WORD_GAP_PX &&
      rect.top < last.bottom &&
      this.parts.length
    )
      this.parts.push(" ");
    this.walk.shown.push({ text: data, element: /** @type {Element} */ (sight.element), line: this.blocks });
    this.isRestless ||= restless.has(/** @type {Element} */ (sight.element));
    if (verbatim) return void this.parts.push(data);
    if (!data.includes("\n") || !sight.style?.whiteSpace.startsWith("pre")) return this.words(data, place);
    data.split("\n").forEach((line, i) => {
      if (i) this.lineBreak(place);
      this.words(line, place);
    });
  }

  /** @param {string} data @param {Place} place */
  words(data, place) {
    const text = data.replace(/\s{2,}|[^\S ]/g, " ");
    if (place.label) this.parts.push({ text, kind: "label", label: place.label });
    else this.parts.push(place.code ? { text, kind: "code" } : text);
  }

  /** @param {Place} place */
  lineBreak(place) {
    if (place.kind === "pre" && !this.captures) this.parts.push("\n");
    else if (place.kind) this.parts.push(" ");
    else this.endLine(place);
  }

  /** @param {HTMLImageElement} image @param {Sight} sight */
  image(image, sight) {
    const text = unseenName(image, "alt");
    if (!(text || image.useMap) || image.clientHeight < 12 || image.clientWidth < 12 || !isBoxShown(image, sight))
      return;
    if (text) this.parts.push({ text, kind: "image" });
    for (const area of areasOf(image)) this.add(describeControl(area, "link", unseenName(area, "alt"), false));
  }

  /** @param {HTMLProgressElement} gauge @param {Sight} sight */
  gauge(gauge, sight) {
    if (gauge.hasAttribute("value") && isBoxShown(gauge, sight))
      this.parts.push(`${Math.round((100 * gauge.value) / gauge.max)}%`);
  }

  /** @param {Element} element @param {Sight} sight @param {Place} place */
  frame(element, sight, place) {
    if (!isBoxShown(element, sight) || element.clientWidth < 8 || element.clientHeight < 8) return;
    this.endLine(place);
    const title = tidy(element.getAttribute("title"));
    const region = {
      id: 0,
      role: "frame",
      name: title.length <= 40 ? title : "",
      href: element.getAttribute("src") ?? undefined,
      states: isInert(element, openModal()) ? ["inert"] : [],
    };
    this.walk.lines.push({
      box: this.boxIndex({ parent: place.box, element, region, index: -1 }),
      kind: "frame",
      parts: [],
    });
  }

  /** A label often draws the checkbox that it hides. @param {HTMLLabelElement} label @param {Sight} sight @param {Place} place */
  label(label, sight, place) {
    const field = label.control;
    place.label = label;
    if (
      !(field instanceof HTMLInputElement) ||
      !/^(checkbox|radio|file)$/.test(field.type) ||
      this.walk.known.has(field)
    )
      return;
    if (isBoxShown(label, sight))
      this.add(describeControl(field, /** @type {string} */ (controlRole(field)), "", false));
  }

  /** @param {Element} element @param {string} role @param {Sight} sight @param {Place} place */
  control(element, role, sight, place) {
    if (this.walk.known.has(element)) return;
    if (isNativeField(element) || VALUE_ROLES.has(role)) {
      if (isFieldShown(element, role, sight)) this.add(describeControl(element, role, "", element === this.scope));
      const list = role === "combobox" && element.querySelector("[role=listbox]");
      if (list) this.visit(list, sight, place);
      return;
    }
    const { blocks, heading } = this;
    this.heading = "";
    const inside = this.capture(() =>
      this.content(element, tagOf(element), sight, { ...place, inControl: true, label: null, code: false }),
    );
    const spoken = inside.map((part) => (typeof part === "string" ? part : "text" in part ? part.text : " ")).join("");
    const content = tidy(spoken);
    const nested = inside.filter((part) => typeof part !== "string" && "role" in part);
    const standsAlone = this.blocks > blocks && !this.captures;
    if (standsAlone) this.endLine(place);
    if (content || isBoxShown(element, sight) || hasShownChild(element)) {
      // A link around a button goes by that button's words.
      const borrowed = !content && role === "link" && nested.length === 1 ? nested[0].name : "";
      const known = describeControl(element, role, content, false);
      if (borrowed && !known.control.name) Object.assign(known.control, { name: borrowed, caption: "" });
      // Backdrops and resize handles listen for clicks too, with nothing to show for it.
      const isBlank = role === "clickable" && !content && (nested.length || !(known.control.name || place.pointer));
      if (spoken.startsWith(" ")) this.parts.push(" ");
      if (!isBlank) this.add(known);
      if (spoken.endsWith(" ")) this.parts.push(" ");
    }
    this.parts.push(...nested);
    if (standsAlone) this.endLine({ ...place, kind: content.length <= 150 ? this.heading || place.kind : place.kind });
    this.heading ||= heading;
  }

  /** An element that reacts to clicks without saying what it is. Returns its role if it reads as one control.
   * @param {Element} element @param {Sight} sight @param {Place} place @param {Place} around */
  clickable(element, sight, place, around) {
    const role = element.getAttribute("draggable") === "true" ? "draggable" : "clickable";
    noteRovingItems(element);
    if (holdsLikeItems(element) && role === "clickable") {
      // One listener or cursor for a whole list: its items are what a person clicks.
      place.pointer = false;
    } else if (isSmallAndPassive(element, place.pointer)) {
      return role;
    } else if ((place.pointer && !around.pointer && !wrapsOneControl(element)) || role === "draggable") {
      if (isBoxShown(element, sight)) this.add(describeWrapper(element, role));
    }
    return undefined;
  }

  /** @param {Element} element @param {Sight} sight @param {Place} place @param {Place} around */
  row(element, sight, place, around) {
    this.endLine(around);
    const holder = element.parentElement;
    if (!this.rowGroups.has(holder)) this.rowGroups.set(holder, this.rowGroups.size);
    const cells = /** @type {Cell[]} */ ([]);
    const rowIndex = Number(element.getAttribute("aria-rowindex")) || undefined;
    /** @type {Line} */
    const line = {
      box: -1,
      kind: "row",
      parts: [],
      cells,
      section: holder ? tagOf(holder) : "",
      group: this.rowGroups.get(holder),
      rowIndex,
    };
    const shown = this.walk.shown.length + this.walk.known.size;
    this.content(element, "tr", sight, { ...place, row: line });
    const isVisible = shown < this.walk.shown.length + this.walk.known.size || isBoxShown(element, sight);
    // A row without cells still counts for the spans that cross it.
    if (cells.length && !isVisible) return;
    if ((place.pointer && !around.pointer) || listening.has(element) || element.hasAttribute("onclick")) {
      const control = {
        id: 0,
        role: "row",
        name: "",
        states: element.getAttribute("aria-selected") === "true" ? ["selected"] : undefined,
      };
      this.walk.known.set(element, { element, control, aliases: [] });
      line.parts.push(control);
    }
    line.box = this.boxIndex(around.box);
    this.isRestless = false;
    this.walk.lines.push(line);
  }

  /** @param {Element} element @param {string} tag @param {string} aria @param {Sight} sight @param {Place} place */
  cell(element, tag, aria, sight, place) {
    this.blocks++;
    const sorts =
      (aria === "columnheader" || tag === "th") &&
      (place.pointer || listening.has(element)) &&
      isSmallAndPassive(element);
    const inside = () =>
      sorts ? this.control(element, "clickable", sight, place) : this.content(element, tag, sight, place);
    const firstText = this.walk.shown.length;
    const parts = mergeParts(this.capture(inside));
    const icon = parts.length ? "" : cellIcon(element);
    const cell = describeCell(element, tag, aria, icon ? [icon] : parts);
    const mayHead =
      element instanceof HTMLTableCellElement &&
      /** @type {HTMLTableRowElement} */ (element.parentElement).previousElementSibling?.previousElementSibling == null;
    if (mayHead && parts.length && this.walk.shown.slice(firstText).every(isBold)) cell.bold = true;
    place.row?.cells?.push(cell);
    this.blocks++;
  }
}

/** @param {Shown} text */
const isBold = ({ element }) => Number(getComputedStyle(element).fontWeight) >= 600;

/** @param {Holder | null} holder */
function nearestTable(holder) {
  while (holder && holder.region?.role !== "table") holder = holder.parent;
  return holder?.region;
}
