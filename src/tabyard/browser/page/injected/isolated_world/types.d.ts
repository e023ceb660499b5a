// The types of a page snapshot as the walker writes it. browser/view/walker_output.py reads it.

/** Something that an agent can act on, such as a link, a button or a field. */
interface Control {
  id: number;
  role: string;
  name: string;
  /** Its other names, such as a placeholder. A saved flow may know it by one of them. */
  aliases?: string[];
  /** Its name is a guess, as from an icon's class. */
  guessed?: boolean;
  caption?: string;
  value?: string;
  states?: string[];
  href?: string;
  options?: string[];
  /** The group of each option, if some have one. */
  optionGroups?: string[];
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

interface Cell<P = Part> {
  parts: P[];
  /** Under `ELEMENT`, its element if it may be clickable. */
  [key: symbol]: Element | undefined;
  header?: boolean;
  bold?: boolean;
  colSpan?: number;
  rowSpan?: number;
  column?: number;
}

interface Line<P = Part> {
  box: number;
  kind: string;
  parts: P[];
  cells?: Cell<P>[];
  /** Under `ELEMENT`, the element of a row. */
  [key: symbol]: Element | undefined;
  section?: string;
  group?: number;
  rowIndex?: number;
  /** A clock or a poll rewrote its text, so a change is not the action's doing. */
  restless?: boolean;
  /** In a scan of a virtual table: where its row or card is. browser/view/scanned_rows.py reads it. */
  place?: object;
}

/** A landmark, dialog, alert, scrolling pane, table or frame. */
interface Region extends Control {
  scrolled?: number;
  rowCount?: number;
  columnCount?: number;
  /** It is a dialog by how it is drawn, and its markup does not say so. */
  bare?: boolean;
}

/** A block element that holds lines. `parent` is an index into the walk's boxes, and `hint` is its class and id. */
interface Box {
  parent: number;
  tag: string;
  hint: string;
  region?: Region;
  /** It is raised over the page, as a menu is. */
  floats?: boolean;
  /** It is the dialog or menu that blocks the rest of its document. */
  modal?: boolean;
}

interface Rect {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** What an element inherits that decides whether a person can see its content. */
interface Visibility {
  element: Element | null;
  style: CSSStyleDeclaration | null;
  parent: Visibility | null;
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
  /** It is in a table that has a column with `visibility: collapse`. */
  hasCollapsedColumn?: boolean;
  isCollapsedCell?: boolean;
  /** Filters and blending change colours in ways that are not worked out. */
  recoloured?: boolean;
  backdrop?: number[] | null;
  legible?: boolean;
}

/** A control or region of the latest walk. */
interface ControlEntry {
  element: Element;
  control: Control;
  /** Every name that a selector may match it by, the best first. */
  aliases: string[];
  isRegion?: boolean;
  /** In a chunk: what has been worked out about it, which holds for as long as the chunk does. */
  remembered?: Record<string, any>;
}

/** A visible text node of the latest walk. */
interface VisibleText {
  /** With its secrets masked. */
  text: string;
  /** For text that CSS generates, or the description of a graphic, a node that is not in the document. */
  node: Text;
  element: Element;
  line: number;
  /** What stands right before it on its line, which tells whether it starts a word. */
  after?: Part;
}

/** A layer that a page lays over itself to block input. */
interface Backdrop {
  layer: Element;
  /** The outermost positioned boxes that have controls and are not under it. */
  fronts: Element[];
  /** The one of those that it was laid for. */
  panel?: Element;
  /** It tints or blurs the page. */
  dims: boolean;
  isInFront: (box: Element) => boolean;
}

/** The result of one pass of walker.js. */
interface Walk {
  serial: number;
  lines: Line[];
  boxes: Box[];
  /** The element of each box. */
  boxElements: Element[];
  controls: Map<Element, ControlEntry>;
  texts: VisibleText[];
  /** Elements that may have a closed shadow root, which only the debugger can tell. */
  suspects: Element[];
  /** Positioned boxes, which may be painted over text. */
  overlays: Visibility[];
  backdrop?: Backdrop;
  /** The dialog or menu that blocks the rest of the document. */
  modal?: Element;
  /** A splash screen or a spinner covers the page. */
  veiled?: boolean;
  /** The page's main landmark shows nothing. */
  hollow?: boolean;
  /** Some of its chunks were taken from an earlier walk. */
  isPartlyReused?: boolean;
  /** It could keep chunks if it were given the text of some style sheets. */
  wantsSheets?: boolean;
  /** Fallback reasons: why an engine without layout may have read the page wrongly. */
  doubts?: string[];
}

/** A box that is added to the walk only once a line needs it. Until then its `index` is -1. */
type PendingBox = { parent: PendingBox | null; element: Element; region?: Region; index: number };

/** What an element inherits from its ancestors about where and how its content is written. */
interface WalkContext {
  box: PendingBox | null;
  kind: string;
  pointer: boolean;
  inControl: boolean;
  inTable: boolean;
  row: Line | null;
  label: Element | null;
  code: boolean;
  depth: number;
}

/** Why the page's code runs.
 * - `input`: a click or key of the action. `pointing`: the pointer or the focus moved.
 * - `timer`: a timer that the action did not start. `poll`: the answer to a request from such a timer.
 * - `push`: a message from a WebSocket or an event stream.
 * - `loop`: a loop that was already running, and may be drawing what the action changed. */
type Origin = "input" | "pointing" | "timer" | "poll" | "push" | "loop" | "unknown";

/** What early.js has kept, and where the large script puts its own listeners. */
interface EarlyListeners {
  closedRoots: WeakMap<Element, ShadowRoot>;
  hooksChannel?: Node;
  clipboardChannel?: Node;
  onHooksChannel?: (channel: Node) => void;
  onClipboardChannel?: (channel: Node) => void;
  onInput?: (event: Event) => void;
  /** Adds the pointer's listeners again, since `document.open()` removes them. */
  listenForInput: () => void;
}

declare const tabyardEarly: EarlyListeners;

/** What walking a chunk wrote. A part or a region that is a number is one of its entries, and box -1 is the one around it. */
interface ChunkOutput {
  entries: ControlEntry[];
  boxes: Box[];
  regions: (number | undefined)[];
  boxElements: Element[];
  lines: Line<Part | number>[];
  texts: VisibleText[];
  overlays: Visibility[];
  /** The `line` from which those of the texts count. */
  firstBlock: number;
  blocks: number;
  elements: number;
}

/** A run of small sibling blocks in a large page. */
interface Chunk {
  first: Element;
  last: Element;
  /** How many siblings it has, text nodes included. */
  nodes: number;
  size: { width: number; height: number };
  /** What it inherited when it was walked. */
  surroundings: string;
  /** In an ordered list, the number that the next item gets before it, and after it. */
  numberBefore?: number;
  numberAfter?: number;
  /** Null once it is out of date. */
  output: ChunkOutput | null;
}
