// Writes the page model: a flat list of lines, and the boxes that hold them.

/** @typedef {{parent: Holder | null, element: Element, region?: Region, index: number}} Holder */
/** @typedef {{box: Holder | null, kind: string, pointer: boolean, inControl: boolean, inTable: boolean, row: Line | null,
 *   label: Element | null, code: boolean, depth: number}} Place */

class LineWriter {
  constructor() {
    /** @type {Walk} */
    this.walk = { serial: ++walks, lines: [], boxes: [], known: new Map(), shown: [], suspects: [], overlays: [] };
    /** The line or cell being written. @type {Part[]} */
    this.parts = [];
    /** Inside a cell or a control, blocks do not break the line. */
    this.captures = 0;
    this.blocks = 0;
    this.bullet = "";
    this.isRestless = false;
  }

  /** @param {() => void} read */
  capture(read) {
    const outer = this.parts;
    this.parts = [];
    this.captures++;
    read();
    this.captures--;
    const inner = this.parts;
    this.parts = outer;
    return inner;
  }

  /** @param {Known} known */
  add(known) {
    this.walk.known.set(known.element, known);
    this.parts.push(known.control);
  }

  /** @param {Place} place */
  endLine(place) {
    if (!this.parts.length) return;
    if (this.captures) return void this.parts.push(" ");
    const parts = place.kind === "pre" ? this.parts : mergeParts(this.parts);
    this.parts = [];
    if (!parts.length) return;
    this.walk.lines.push({
      box: this.boxIndex(place.box),
      kind: place.kind || this.bullet,
      parts,
      restless: this.isRestless || undefined,
    });
    this.isRestless = false;
    this.bullet = "";
    this.blocks++;
  }

  /** Short things that sit side by side read as one line. @param {number} first @param {Place} place */
  joinLines(first, place) {
    const { lines, boxes } = this.walk;
    if (this.captures || lines.length - first < 2 || lines.length - first > 10) return;
    const tail = lines.slice(first);
    const own = this.boxIndex(place.box);
    /** @param {Line} line */
    const isPlain = (line) => {
      for (let box = line.box; box > own; box = boxes[box].parent) if (boxes[box].region) return false;
      return line.kind === "" || (line === tail[0] && line.kind === "-");
    };
    const parts = tail.flatMap((line) => [...line.parts, " "]);
    const length = parts.reduce(
      (sum, part) => sum + (typeof part === "string" ? part : "text" in part ? part.text : part.name).length,
      0,
    );
    if (length <= 140 && tail.every(isPlain))
      lines.splice(first, tail.length, { box: own, kind: tail[0].kind, parts: mergeParts(parts) });
  }

  /** Boxes join the model only when a line needs them, parents first. @param {Holder | null} holder */
  boxIndex(holder) {
    const missing = [];
    for (let step = holder; step && step.index < 0; step = step.parent) missing.push(step);
    for (const step of missing.reverse()) {
      const { element, region } = step;
      const hint = `${(element.getAttribute("class") ?? "").slice(0, 200)}#${(element.getAttribute("id") ?? "").slice(0, 60)}`;
      step.index = this.walk.boxes.push({ parent: step.parent?.index ?? -1, tag: tagOf(element), hint, region }) - 1;
      if (region) this.walk.known.set(element, { element, control: region, aliases: [region.name], isRegion: true });
    }
    return holder?.index ?? -1;
  }

  /** A field shows its label as its name, so the same words need not stand beside it. */
  dropRepeatedLabels() {
    /** @type {Map<Element, string>} */
    const names = new Map();
    const doubles = takeDoubles(this.walk.known);
    for (const { element, control, isRegion } of this.walk.known.values()) {
      if (isRegion || control.role === "link") continue;
      for (const label of [...labelsOf(element), ...referenced(element, "aria-labelledby")])
        names.set(label, control.name);
    }
    /** @param {Part[]} parts */
    const clean = (parts) => {
      if (doubles.size && parts.some((part) => doubles.has(part)))
        parts = mergeParts(parts.map((part) => (doubles.has(part) ? " " : part)));
      if (!parts.some((part) => typeof part !== "string" && "label" in part)) return parts;
      return mergeParts(
        parts.map((part) => {
          if (typeof part === "string" || !("label" in part) || !part.label) return part;
          return names.get(part.label)?.includes(tidy(part.text)) ? " " : part.text;
        }),
      );
    };
    for (const line of this.walk.lines) {
      line.parts = clean(line.parts);
      for (const cell of line.cells ?? []) cell.parts = clean(cell.parts);
    }
    this.walk.lines = this.walk.lines.filter((line) => line.parts.length || line.cells || line.kind === "frame");
  }
}

/** Joins neighbouring strings, and trims the ends. @param {Part[]} parts */
function mergeParts(parts) {
  /** @type {Part[]} */
  const merged = [];
  let text = "";
  for (const part of parts) {
    if (typeof part === "string") {
      text += part;
      continue;
    }
    const before = (merged.length ? text : text.trimStart()).replace(/ {2,}/g, " ");
    if (before) merged.push(before);
    merged.push(part);
    text = "";
  }
  const last = (merged.length ? text.trimEnd() : text.trim()).replace(/ {2,}/g, " ");
  if (last) merged.push(last);
  return merged;
}

const NO_MARKS = { opening: "", closing: "" };

/** Without marks, 10 to the 6th would read as 106, and a struck price as the price.
 * @param {Element} element @param {string} tag @param {CSSStyleDeclaration} style */
function marksAround(element, tag, style) {
  if (tag === "sup") return /^[-−+]?\d/.test(element.textContent ?? "") ? { opening: "^", closing: "" } : NO_MARKS;
  return tag !== "a" && style.textDecorationLine === "line-through" ? { opening: "~~", closing: "~~" } : NO_MARKS;
}
