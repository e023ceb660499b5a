// The part of a walk that writes text: that of text nodes, and that which CSS generates.

import { shownRect } from "#variant/visibility.js";
import { canBeHost, suspectHost } from "./closed_roots.js";
import { tagOf } from "./dom.js";
import { isBoxShown } from "./element_visibility.js";
import { generatedNode } from "./generated_text.js";
import { LineWriter } from "./line_writer.js";
import { textOf } from "./masked_text.js";
import { ignoresSpaces } from "./text_marks.js";

// A wider gap between two texts on a line parts them as a space would.
const WORD_GAP_PX = 6;

/** A `LineWriter` that takes text nodes, and writes those that a person can see. */
export class TextWriter extends LineWriter {
  /** Where the latest text was drawn. @type {Rect | null} */
  lastText = null;

  /** @param {Text} node @param {Visibility} visibility @param {WalkContext} context */
  text(node, visibility, context) {
    const data = textOf(node);
    const verbatim = context.kind === "pre" && !this.captures;
    if (!data.trim()) {
      // The rest of a secret that began in an earlier node is no space.
      if ((!data && node.data) || ignoresSpaces(visibility.element)) return;
      if (this.parts.length || this.captures) this.parts.push(verbatim ? data : " ");
      return;
    }
    const rect = shownRect(node, visibility);
    const last = this.lastText;
    if (!rect) {
      // Text that takes up no room in a box that does may have given way to a closed root's content.
      const host = visibility.element;
      if (visibility.legible && host && canBeHost(tagOf(host)) && isBoxShown(host, visibility))
        suspectHost(this.walk, host);
      return;
    }
    this.lastText = context.code ? null : rect;
    if (
      last &&
      !context.code &&
      !verbatim &&
      rect.left - last.right > WORD_GAP_PX &&
      rect.top < last.bottom &&
      this.parts.length
    )
      this.parts.push(" ");
    const element = /** @type {Element} */ (visibility.element);
    this.walk.texts.push({ text: data, node, element, line: this.blocks, after: this.parts.at(-1) });
    if (verbatim) return void this.parts.push(data);
    if (!data.includes("\n") || !visibility.style?.whiteSpace.startsWith("pre")) return this.words(data, context);
    data.split("\n").forEach((line, i) => {
      if (i) this.lineBreak(context);
      this.words(line, context);
    });
  }

  /** @param {string} data @param {WalkContext} context */
  words(data, context) {
    const text = data.replace(/\s{2,}|[^\S ]/g, " ");
    if (context.label) this.parts.push({ text, kind: "label", label: context.label });
    else this.parts.push(context.code ? { text, kind: "code" } : text);
  }

  /** @param {WalkContext} context */
  lineBreak(context) {
    if (context.kind === "pre" && !this.captures) this.parts.push("\n");
    else if (context.kind) this.parts.push(" ");
    else this.endLine(context);
  }

  /** @param {Element} element @param {"::before" | "::after"} pseudo @param {Visibility} visibility @param {WalkContext} context */
  generated(element, pseudo, visibility, context) {
    const node = generatedNode(element, pseudo, visibility);
    if (!node) return;
    if (pseudo === "::before" && /^\w+\.$/.test(this.bullet) && tagOf(element) === "li") {
      // The list draws its own numbers.
      if (node.data.replace(/\W/g, "") === this.bullet.slice(0, -1)) return;
      if (visibility.style?.listStyleType === "none") this.bullet = "-";
    }
    this.addedText(node, element, context);
  }

  /** Writes text that has no node in the document. @param {Text} node @param {Element} element @param {WalkContext} context */
  addedText(node, element, context) {
    const text = textOf(node);
    this.walk.texts.push({ text, node, element, line: this.blocks, after: this.parts.at(-1) });
    this.words(text, context);
    // It has filled the gap between the texts around it.
    this.lastText = null;
  }
}
