// The page model as the walker writes it. `view/parsing.py` reads it.

interface Control {
  id: number;
  role: string;
  name: string;
  caption?: string;
  value?: string;
  states?: string[];
  href?: string;
  options?: string[];
  /** Present when the view shows the number of options in place of the list. */
  optionCount?: number;
  focused?: boolean;
  submits?: boolean;
}

/** Text that needs more than a string: inline code, an image's description, or the text of a label. */
interface Span {
  text: string;
  kind: "code" | "image" | "label";
  label?: Element;
}

type Part = string | Span | Control;

interface Cell {
  parts: Part[];
  header?: boolean;
  bold?: boolean;
  colSpan?: number;
  rowSpan?: number;
  column?: number;
}

interface Line {
  box: number;
  kind: string;
  parts: Part[];
  cells?: Cell[];
  section?: string;
  group?: number;
  rowIndex?: number;
  restless?: boolean;
}

interface Region extends Control {
  scrolled?: number;
  rowCount?: number;
}

interface Box {
  parent: number;
  tag: string;
  hint: string;
  region?: Region;
}

interface Rect {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** What an element inherits that decides whether a person can see its content. */
interface Sight {
  element: Element | null;
  style: CSSStyleDeclaration | null;
  parent: Sight | null;
  clip: Rect;
  absoluteClip: Rect;
  /** A clip that no descendant escapes. */
  hardClip: Rect | null;
  opacity: number;
  isAbsolute?: boolean;
  /** Absolute or fixed. */
  isPositioned?: boolean;
  scrolls?: boolean;
  inPane?: boolean;
  hidesContent?: boolean;
  /** Filters and blending change colours in ways that are not worked out. */
  recoloured?: boolean;
  backdrop?: number[] | null;
  legible?: boolean;
}

/** A control or region of the latest walk. */
interface Known {
  element: Element;
  control: Control;
  aliases: string[];
  isRegion?: boolean;
}

/** A visible text node of the latest walk. */
interface Shown {
  text: string;
  element: Element;
  line: number;
}

interface Walk {
  serial: number;
  lines: Line[];
  boxes: Box[];
  known: Map<Element, Known>;
  shown: Shown[];
  suspects: Element[];
  /** Positioned boxes, which may be painted over text. */
  overlays: Sight[];
  /** A splash screen or a spinner covers the page. */
  veiled?: boolean;
  /** Its main landmark shows nothing. */
  hollow?: boolean;
  /** Why an engine without layout may have read it wrongly. */
  doubts?: string[];
}
