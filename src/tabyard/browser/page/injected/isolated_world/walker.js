// The DOM walker: one pass over the drawn tree, deciding what each node adds to the snapshot.

import { noteStyleRoot } from "#variant/style_sheets.js";
import { childVisibility, isInReach, liesOverCanvas, noteInvisibleBox, pageVisibility } from "#variant/visibility.js";
import {
  describeWrapper,
  holdsSimilarItems,
  isSmallAndPassive,
  looksClickable,
  noteRovingItems,
  wrapsOneControl,
} from "./clickables.js";
import {
  ariaRole,
  controlRole,
  describeControl,
  hasShownChild,
  isFieldShown,
  isInert,
  isNativeField,
  openModal,
  VALUE_ROLES,
} from "./controls.js";
import {
  childrenOf,
  cleanText,
  focusedElement,
  NEVER_DRAWN,
  PageScriptError,
  parentOf,
  shadowOf,
  shorten,
  tagOf,
} from "./dom.js";
import { isBoxShown, isInTopLayer, MIN_OPACITY, topLayerVisibility, visibilityOf } from "./element_visibility.js";
import { readEveryTime, recording } from "./chunk_store.js";
import { mayBeHost, shouldCheckEveryHost, suspectHost } from "./closed_roots.js";
import { forgetCounters } from "./css_counters.js";
import { writeGraphic } from "./graphics.js";
import { hoverControlsIn } from "./hover_controls.js";
import { masked, maskedContent } from "./masked_text.js";
import { watchForChanges } from "./page_changes.js";
import { CELL_ROLES, regionName, regionOf } from "./regions.js";
import { readCell, readRow } from "./table_rows.js";
import { isInFormula, listMarker, marksAround, NO_MARKS } from "./text_marks.js";
import { TextWriter } from "./text_writer.js";
import { walkedRoots, walkedVisibility } from "./walk_cache.js";
import { codeEditorDrawings, isEditor, labelEditorFrame, writeEditor } from "./widgets/editors.js";

export const MAX_ELEMENTS = 200_000;
const MAX_UNSEEN_CAPTION = 80;
const MAX_DEPTH = 2_500;
const UNDRAWN_CONTENT = new Set(["iframe", "frame", "video", "audio", "canvas", "object", "img", "progress", "meter"]);
const INLINE_DISPLAY = /^(inline|contents|ruby|math)/;
const SPACES = { opening: " ", closing: " " };

/** @typedef {{children: Node[], next: number, visibility: Visibility, context: WalkContext, leave?: () => void,
 * surroundings?: string | null}} Level */

export const tooManyElements = () =>
  new PageScriptError("too_large", { limit: `${MAX_ELEMENTS.toLocaleString("en")} elements` });

/** One pass over the page, or over one element. `run` returns the result. */
export class Walker extends TextWriter {
  /** @param {Element | null} scope the one element to read, or null for the page @param {boolean} asTable
   * @param {(walker: Walker, level: Level) => boolean} [readChunk] on a large page, reads several siblings at once */
  constructor(scope, asTable, readChunk) {
    super();
    this.readChunk = readChunk;
    this.scope = scope;
    this.asTable = asTable;
    this.checksEveryHost = shouldCheckEveryHost(this.walk);
    this.elements = 0;
    this.heading = "";
    /** For each ordered list that has had an item. @type {Map<Element, number>} */
    this.nextItemNumbers = new Map();
    /** @type {Rect | null} */
    this.lastCanvas = null;
    /** @type {Set<Element>} */
    this.editorDrawings = new Set();
    /** @type {(PendingBox | null)[]} */
    this.floating = [];
  }

  run() {
    if (!this.scope) {
      walkedRoots.length = 0;
      forgetCounters();
      noteStyleRoot(document);
    }
    this.noteCodeEditors(document);
    const start = this.scope ?? document.documentElement;
    const above = start && parentOf(start);
    const visibility = start && (above ? visibilityOf(above) : pageVisibility());
    /** @type {WalkContext} */
    const context = {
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
    if (visibility) this.visit(start, visibility, context);
    this.endLine(context);
    const focused = this.walk.controls.get(/** @type {Element} */ (focusedElement()));
    if (focused && !focused.isRegion) focused.control.focused = true;
    this.dropRepeatedLabels();
    this.markFloatingBoxes(0);
    return this.walk;
  }

  /** Marks the floating boxes as such in the output. @param {number} from  The first position in `floating`. */
  markFloatingBoxes(from) {
    for (const box of this.floating.slice(from)) if (box && box.index >= 0) this.walk.boxes[box.index].floats = true;
  }

  /** @param {Element} element @param {Visibility} outer @param {WalkContext} parentContext */
  visit(element, outer, parentContext) {
    this.read({ children: [element], next: 0, visibility: outer, context: parentContext });
  }

  /** Walks a subtree. It keeps its own stack, since pages nest deeper than scripts can recurse.
   * @param {Level} first */
  read(first) {
    const levels = [first];
    while (levels.length) {
      const level = levels[levels.length - 1];
      if (this.readChunk?.(this, level)) continue;
      const child = level.children[level.next++];
      if (!child) {
        levels.pop();
        level.leave?.();
      } else if (child instanceof Text) {
        this.text(child, level.visibility, level.context);
      } else if (child instanceof Element) {
        const inner = this.enter(child, level.visibility, level.context);
        if (inner) levels.push(inner);
      }
    }
  }

  /** @param {Element} element @param {Visibility} outer @param {WalkContext} parentContext @returns {Level | void} */
  enter(element, outer, parentContext) {
    if (++this.elements > MAX_ELEMENTS) throw tooManyElements();
    if (parentContext.depth > MAX_DEPTH)
      throw new PageScriptError("too_large", { limit: `${MAX_DEPTH.toLocaleString("en")} levels` });
    const tag = tagOf(element);
    if (NEVER_DRAWN.has(tag)) return;
    // Such an animation is not among the document's.
    if (tag === "svg" && recording.parent && element.querySelector("set,animate")) readEveryTime();
    const style = getComputedStyle(element);
    const display = style.display;
    // Without a slot for it, a child of a shadow host has no style.
    if (!display) return suspectHost(this.walk, element.parentElement);
    if (display === "none") return this.offerHoverControls(element, style, outer);
    if (tag === "br") return this.lineBreak(parentContext);
    const aria = ariaRole(element);
    const isOnTop = isInTopLayer(element);
    const visibility = childVisibility(element, style, display, isOnTop ? topLayerVisibility(outer) : outer);
    walkedVisibility.known.set(element, visibility);
    if (visibility.scrolls || (visibility.isPositioned && !visibility.isAbsolute) || isOnTop) readEveryTime();
    if (visibility.isPositioned) this.walk.overlays.push(visibility);
    const { box, kind, inControl, inTable, row, label, code } = parentContext;
    // Copied field by field, since a spread is several times slower before the code is optimised.
    const context = {
      box,
      kind,
      pointer: inControl || style.cursor === "pointer",
      inControl,
      inTable,
      row,
      label,
      code,
      depth: parentContext.depth + 1,
    };
    if (parentContext.inTable && !this.captures) {
      if (tag === "tr" || aria === "row") return readRow(this, element, visibility, context, parentContext);
      if (parentContext.row && (tag === "td" || tag === "th" || CELL_ROLES.has(aria)))
        return readCell(this, element, tag, aria, visibility, context);
    }
    const isInvisible = style.visibility === "hidden";
    if (isInvisible || visibility.opacity <= MIN_OPACITY) this.offerHoverControls(element, style, outer);
    if (isInvisible && !visibility.isPositioned && outer.style?.visibility === "visible") noteInvisibleBox(element);
    if (this.editorDrawings.has(element) && element !== this.scope) {
      // The editor's field has its text. The drawn lines are read only so that selectors find their words.
      return void this.capture(() => this.content(element, tag, visibility, { ...context, inControl: true }));
    }
    const role = controlRole(element, tag, aria);
    const region =
      role || this.captures || (display === "inline" && !aria && tag !== "output")
        ? undefined
        : this.regionOf(element, tag, aria, visibility);
    const isBlock = region || !(INLINE_DISPLAY.test(display) || isInFormula(element));
    const firstLine = isBlock ? this.open(element, tag, aria, region, context, parentContext) : 0;
    let marks = NO_MARKS;
    if (!isBlock)
      marks =
        display.startsWith("inline-") && !isInFormula(element)
          ? SPACES
          : marksAround(element, tag, style, this.parts.at(-1));
    const { opening, closing } = marks;
    if (opening) this.parts.push(opening);
    const asControl =
      role ??
      (!region && looksClickable(element, tag, context, parentContext)
        ? this.clickable(element, visibility, context, parentContext)
        : undefined);
    if (asControl) this.control(element, asControl, visibility, context);
    else if (isBlock && !this.captures && floats(visibility, region)) this.floating.push(context.box);
    const leave = () => {
      if (!asControl) this.generated(element, "::after", visibility, context);
      if (closing && opening !== " " && this.parts.at(-1) === opening) this.parts.pop();
      else if (closing) this.parts.push(closing);
      if (!isBlock) return;
      this.endLine(context);
      if (tag === "li") this.bullet = "";
      if (display === "table-row" || (display === "flex" && style.flexDirection.startsWith("row")))
        this.joinLines(firstLine, context);
    };
    return {
      children: asControl ? [] : this.childrenToRead(element, tag, visibility, context),
      next: 0,
      visibility,
      context,
      leave,
    };
  }

  /** @param {Element} element @param {string} tag @param {string} aria @param {Visibility} visibility */
  regionOf(element, tag, aria, visibility) {
    if (this.asTable && element === this.scope) return { id: 0, role: "table", name: regionName(element) };
    return regionOf(element, tag, aria, visibility);
  }

  /** Starts a block, and returns the number of its first line.
   * @param {Element} element @param {string} tag @param {string} aria @param {Region | undefined} region @param {WalkContext} context @param {WalkContext} parentContext */
  open(element, tag, aria, region, context, parentContext) {
    this.endLine(parentContext);
    this.blocks++;
    let level = "";
    if (/^h[1-6]$/.test(tag)) level = tag;
    else if (aria === "heading") level = `h${Math.min(6, Number(element.getAttribute("aria-level")) || 2)}`;
    if (this.captures) {
      this.heading ||= level;
      return this.walk.lines.length;
    }
    context.box = { parent: parentContext.box, element, region, index: -1 };
    if (level || tag === "pre" || tag === "code") context.kind = level || "pre";
    if (tag === "li") this.bullet = this.bulletOf(element, parentContext);
    const table = parentContext.inTable && region?.role === "region" ? nearestTable(parentContext.box) : null;
    if (table && region) [table.scrolled, region.scrolled] = [region.scrolled, undefined];
    if (region?.role === "table") Object.assign(context, { inTable: true, row: null });
    else if (tag === "table") context.inTable = parentContext.inTable && !parentContext.row;
    return this.walk.lines.length;
  }

  /** @param {Element} item @param {WalkContext} parentContext */
  bulletOf(item, parentContext) {
    const list = parentContext.box?.element;
    if (!(list instanceof HTMLOListElement)) return "-";
    const number = /** @type {HTMLLIElement} */ (item).value || this.nextItemNumber(list);
    this.nextItemNumbers.set(list, number + (list.reversed ? -1 : 1));
    return listMarker(number, item, list);
  }

  /** @param {HTMLOListElement} list */
  nextItemNumber(list) {
    const countsDownToOne = list.reversed && !list.hasAttribute("start");
    return this.nextItemNumbers.get(list) ?? (countsDownToOne ? list.childElementCount : list.start);
  }

  /** @param {Element} element @param {string} tag @param {Visibility} visibility @param {WalkContext} context */
  content(element, tag, visibility, context) {
    this.read({ children: this.childrenToRead(element, tag, visibility, context), next: 0, visibility, context });
    this.generated(element, "::after", visibility, context);
  }

  /** @param {Document | ShadowRoot} root */
  noteCodeEditors(root) {
    for (const drawing of codeEditorDrawings(root)) this.editorDrawings.add(drawing);
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {Visibility} outer */
  offerHoverControls(element, style, outer) {
    for (const entry of hoverControlsIn(element, style, outer))
      if (!this.walk.controls.has(entry.element)) this.add(entry);
  }

  /** Writes what the element draws by itself, and returns the children to walk.
   * @param {Element} element @param {string} tag @param {Visibility} visibility @param {WalkContext} context */
  childrenToRead(element, tag, visibility, context) {
    if (tag === "iframe" || tag === "frame") this.frame(element, visibility, context);
    else if (tag === "label") this.label(/** @type {HTMLLabelElement} */ (element), visibility, context);
    else if (tag === "code" || tag === "kbd") context.code = true;
    const isReplaced = writeGraphic(this, element, tag, visibility, context);
    if (isReplaced || UNDRAWN_CONTENT.has(tag) || visibility.hidesContent) return [];
    if (tag === "svg" && !element.querySelector("text,a,foreignObject,[role],[tabindex],[aria-label]")) return [];
    const shadow = shadowOf(element);
    if (shadow) {
      watchForChanges(shadow);
      if (!this.scope) walkedRoots.push(shadow);
      noteStyleRoot(shadow);
      this.noteCodeEditors(shadow);
    } else if (mayBeHost(element, tag, visibility, context, this.checksEveryHost)) {
      suspectHost(this.walk, element);
    }
    this.generated(element, "::before", visibility, context);
    const isFolded = tag === "details" && !element.hasAttribute("open");
    return isFolded ? [...element.querySelectorAll(":scope > summary")].slice(0, 1) : childrenOf(element, tag, shadow);
  }

  /** @param {Element} element @param {Visibility} visibility @param {WalkContext} context */
  frame(element, visibility, context) {
    readEveryTime();
    if (!isBoxShown(element, visibility) || element.clientWidth < 8 || element.clientHeight < 8) return;
    this.endLine(context);
    labelEditorFrame(element);
    const title = cleanText(element.getAttribute("title"));
    const region = {
      id: 0,
      role: "frame",
      name: title.length <= 40 ? title : "",
      href: masked(element.getAttribute("src") ?? "") || undefined,
      states: isInert(element, openModal()) ? ["inert"] : [],
    };
    this.walk.lines.push({
      box: this.boxIndex({ parent: context.box, element, region, index: -1 }),
      kind: "frame",
      parts: [],
    });
  }

  /** Lists a label's checkbox, radio button or file input, which the label often hides and draws itself.
   * @param {HTMLLabelElement} label @param {Visibility} visibility @param {WalkContext} context */
  label(label, visibility, context) {
    const field = label.control;
    context.label = label;
    if (
      !(field instanceof HTMLInputElement) ||
      !/^(checkbox|radio|file)$/.test(field.type) ||
      this.walk.controls.has(field)
    )
      return;
    if (isBoxShown(label, visibility))
      this.add(describeControl(field, /** @type {string} */ (controlRole(field)), "", false));
  }

  /** @param {Element} element @param {string} role @param {Visibility} visibility @param {WalkContext} context */
  control(element, role, visibility, context) {
    if (this.walk.controls.has(element)) return;
    const isPainted = visibility.opacity <= MIN_OPACITY && isInReach(element, visibility) && liesOverCanvas(element);
    if (isNativeField(element) || VALUE_ROLES.has(role)) {
      if (isPainted || isFieldShown(element, role, visibility)) {
        if (role === "textbox" && isEditor(element)) writeEditor(this, element, context);
        else this.add(describeControl(element, role, "", element === this.scope));
      }
      const list = role === "combobox" && element.querySelector("[role=listbox]");
      if (list) this.visit(list, visibility, context);
      return;
    }
    const { blocks, heading } = this;
    this.heading = "";
    const inside = this.capture(() =>
      this.content(element, tagOf(element), visibility, { ...context, inControl: true, label: null, code: false }),
    );
    const spoken = inside.map((part) => (typeof part === "string" ? part : "text" in part ? part.text : " ")).join("");
    const content = isPainted
      ? shorten(cleanText(maskedContent(element) ?? element.textContent), MAX_UNSEEN_CAPTION)
      : cleanText(spoken);
    const nested = inside.filter((part) => typeof part !== "string" && "role" in part);
    const standsAlone = this.blocks > blocks && !this.captures;
    if (standsAlone) this.endLine(context);
    if (content || isPainted || isBoxShown(element, visibility) || hasShownChild(element)) {
      // A link around a button goes by that button's words.
      const borrowed = !content && role === "link" && nested.length === 1 ? nested[0].name : "";
      const entry = describeControl(element, role, content, false);
      if (borrowed && !entry.control.name) Object.assign(entry.control, { name: borrowed, caption: "" });
      // Backdrops and resize handles listen for clicks too, with nothing to show for it.
      const isBlank = role === "clickable" && !content && (nested.length || !(entry.control.name || context.pointer));
      if (spoken.startsWith(" ")) this.parts.push(" ");
      if (!isBlank) this.add(entry);
      if (spoken.endsWith(" ")) this.parts.push(" ");
    }
    this.parts.push(...nested);
    if (standsAlone)
      this.endLine({ ...context, kind: content.length <= 150 ? this.heading || context.kind : context.kind });
    this.heading ||= heading;
  }

  /** An element that reacts to clicks without saying what it is. Returns its role if it reads as one control.
   * @param {Element} element @param {Visibility} visibility @param {WalkContext} context @param {WalkContext} parentContext */
  clickable(element, visibility, context, parentContext) {
    const role = element.getAttribute("draggable") === "true" ? "draggable" : "clickable";
    noteRovingItems(element);
    if (holdsSimilarItems(element) && role === "clickable") {
      // One listener or cursor for a whole list: its items are what a person clicks.
      context.pointer = false;
    } else if (isSmallAndPassive(element, context.pointer)) {
      return role;
    } else if ((context.pointer && !parentContext.pointer && !wrapsOneControl(element)) || role === "draggable") {
      if (isBoxShown(element, visibility)) this.add(describeWrapper(element, role));
    }
    return undefined;
  }
}

/** Whether a box is raised over the page, as a menu is. The rows of a virtual list are positioned, but not raised.
 * @param {Visibility} visibility @param {Region | undefined} region */
function floats({ isPositioned, style, element, parent }, region) {
  // A library positions a wrapper, and puts the list in it.
  if (region?.role === "menu" || region?.role === "listbox")
    return Boolean(isPositioned || parent?.isPositioned || parent?.parent?.isPositioned);
  return Boolean(isPositioned && style && element && (Number(style.zIndex) > 0 || isInTopLayer(element)));
}

/** @param {PendingBox | null} holder */
function nearestTable(holder) {
  while (holder && holder.region?.role !== "table") holder = holder.parent;
  return holder?.region;
}
