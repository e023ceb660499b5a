// The writer of a snapshot's content: a flat list of lines, and the boxes that hold them.

import { labelsOf } from "./accessible_names.js";
import { changerOfAll } from "./change_origins.js";
import { cleanText, referencedBy, tagOf } from "./dom.js";
import { removeDuplicateControls } from "./label_merging.js";

let walkCount = 0;

/** The output side of a walk: it collects parts into lines, and lines into a `Walk`. */
export class LineWriter {
  constructor() {
    /** @type {Walk} */
    this.walk = {
      serial: ++walkCount,
      lines: [],
      boxes: [],
      boxElements: [],
      controls: new Map(),
      texts: [],
      suspects: [],
      overlays: [],
    };
    /** The controls that were read, in order. @type {ControlEntry[]} */
    this.entries = [];
    /** The line or cell being written. @type {Part[]} */
    this.parts = [];
    /** Inside a cell or a control, blocks do not break the line. */
    this.captures = 0;
    this.blocks = 0;
    this.bullet = "";
    /** The controls since the last line, and the index in `walk.texts` at which that line ended. @type {Element[]} */
    this.lineControls = [];
    this.lineStart = 0;
    /** The index of the latest line that something other than the page itself has changed. */
    this.lastChangedLine = -1;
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

  /** Lists a control that no line is given here. @param {ControlEntry} entry */
  register(entry) {
    this.walk.controls.set(entry.element, entry);
    this.entries.push(entry);
  }

  /** @param {ControlEntry} entry */
  add(entry) {
    this.register(entry);
    this.parts.push(entry.control);
    this.lineControls.push(entry.element);
  }

  /** @param {WalkContext} context */
  endLine(context) {
    if (!this.parts.length) return;
    if (this.captures) return void this.parts.push(" ");
    const parts = context.kind === "pre" ? this.parts : mergeParts(this.parts);
    this.parts = [];
    if (!parts.length) return;
    this.walk.lines.push({
      box: this.boxIndex(context.box),
      kind: context.kind || this.bullet,
      parts,
      restless: this.takeIsSelfUpdating(),
    });
    this.bullet = "";
    this.blocks++;
  }

  /** Whether the page rewrote by itself what has been written since the last line. */
  takeIsSelfUpdating() {
    const { texts } = this.walk;
    const changer = changerOfAll(() => [
      ...texts.slice(this.lineStart).map(({ element }) => element),
      ...this.lineControls,
    ]);
    this.lineStart = texts.length;
    this.lineControls.length = 0;
    if (changer === "other") this.lastChangedLine = this.walk.lines.length;
    return changer === "page" || undefined;
  }

  /** Joins short lines that sit side by side into one. @param {number} first @param {WalkContext} context */
  joinLines(first, context) {
    const { lines, boxes } = this.walk;
    if (this.captures || lines.length - first < 2 || lines.length - first > 10) return;
    const tail = lines.slice(first);
    const own = this.boxIndex(context.box);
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
    if (length > 140 || !tail.every(isPlain)) return;
    const restless = (this.lastChangedLine < first && tail.some((line) => line.restless)) || undefined;
    this.lastChangedLine = Math.min(this.lastChangedLine, first);
    lines.splice(first, tail.length, { box: own, kind: tail[0].kind, parts: mergeParts(parts), restless });
  }

  /** The index of a box, which is added to the walk now if need be, after its parents.
   * @param {PendingBox | null} holder */
  boxIndex(holder) {
    const missing = [];
    for (let step = holder; step && step.index < 0; step = step.parent) missing.push(step);
    for (const step of missing.reverse()) {
      const { element, region } = step;
      // A code block's language is most often a class of the `code` inside it.
      const code = tagOf(element) === "pre" ? element.querySelector("code")?.getAttribute("class") : null;
      const classes = [code, element.getAttribute("class")].filter(Boolean).join(" ");
      const hint = `${classes.slice(0, 200)}#${(element.getAttribute("id") ?? "").slice(0, 60)}`;
      step.index = this.walk.boxes.push({ parent: step.parent?.index ?? -1, tag: tagOf(element), hint, region }) - 1;
      this.walk.boxElements.push(element);
      if (region) this.register({ element, control: region, aliases: [region.name], isRegion: true });
    }
    return holder?.index ?? -1;
  }

  /** Removes duplicate controls, and the text of labels that their fields already show as a name. */
  dropRepeatedLabels() {
    /** @type {Map<Element, string>} */
    const names = new Map();
    const duplicates = removeDuplicateControls(this.walk.controls);
    for (const { element, control, isRegion } of this.walk.controls.values()) {
      if (isRegion || control.role === "link") continue;
      for (const label of [...labelsOf(element), ...referencedBy(element, "aria-labelledby")])
        names.set(label, control.name);
    }
    /** @param {Part[]} parts */
    const clean = (parts) => {
      if (duplicates.size && parts.some((part) => duplicates.has(part)))
        parts = mergeParts(parts.map((part) => (duplicates.has(part) ? " " : part)));
      if (!parts.some((part) => typeof part !== "string" && "label" in part)) return parts;
      return mergeParts(
        parts.map((part) => {
          if (typeof part === "string" || !("label" in part) || !part.label) return part;
          return names.get(part.label)?.includes(cleanText(part.text)) ? " " : part.text;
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
export function mergeParts(parts) {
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
