// The types that the page checks share. Every rectangle is in the viewport's coordinates at the time of the scan.

/** An element that is laid out, with what it inherits from the elements around it. */
interface LaidOut {
  element: Element;
  style: CSSStyleDeclaration;
  parent: LaidOut | null;
  /** The element whose clipping and scrolling it follows: its parent, or its containing block if it is positioned. */
  container: LaidOut | null;
  rect: DOMRect;
  /** Its place in the order of the tree. */
  order: number;
  /** With that of its ancestors. */
  opacity: number;
  /** What it cuts its content to, along the axes on which it hides its overflow. */
  ownClip: Rect | null;
  /** What its containers leave of it, up to the nearest one that scrolls. */
  clip: Rect;
  /** Whether a person can scroll it. */
  scrolls: boolean;
  /** It stays in its place in the viewport. */
  isFixed: boolean;
  /** The nearest element that it moves with when something is scrolled: a pane, or a fixed or sticky element. */
  anchor: LaidOut | null;
  /** It is animated, rotated or cut to a shape, so that its rectangle does not say where it is drawn. */
  isIrregular: boolean;
  /** It can be seen, unless something covers it. */
  isShown: boolean;
}

/** A text node with words, or the text of a field. */
interface DrawnText {
  box: LaidOut;
  /** Null for a field. */
  node: Text | null;
  order: number;
  /** About the room that the glyphs of each line take. */
  lines: Rect[];
  /** What clipping leaves of those. */
  shownLines: Rect[];
  fontSize: number;
  colour: number[];
  isPlaceholder?: boolean;
}

interface PageScan {
  boxes: LaidOut[];
  boxOf: Map<Element, LaidOut>;
  texts: DrawnText[];
}

/** Something that is painted over an area: a background, or an image. */
interface Paint {
  box: LaidOut;
  rect: Rect;
  /** Its place in the order of painting. */
  place: number[];
  /** One colour, or a gradient's stops, over `base`; null if its colours cannot be known. */
  colours: number[][] | null;
  base: number[];
  /** It hides what is under it. */
  isOpaque: boolean;
}

/** A piece of a line of the report: Tabyard's own words, an element, or a text of the page. */
type Phrase = string | Element | { quoted: string };

interface PageFinding {
  kind: "overflow" | "clipped" | "overlap" | "covered" | "contrast" | "unnamed" | "image";
  element: Element;
  /** The text by which to show the element, if not its name. */
  text?: string;
  detail: Phrase[];
  /** Findings of one kind that have the same key are reported as one. */
  key: string;
}

/** What shows through a frame that has no background. */
interface FrameBackdrop {
  colour: number[] | null;
  isDark: boolean;
}
