/** The built text of fragment.js. scripts/bundle.mjs fills it in. */
declare const FRAGMENT_SCRIPT: string;

/** What a task is started with. */
interface TaskOptions {
  /** As JSON. */
  payload: string;
  html: string | null;
  label: string;
  ms: number;
  /** The limit on the result's size, in bytes. */
  most: number;
}

interface TaskReport {
  state: "progress" | "done" | "failed" | "cancelled" | "too_large";
  text: string;
  done?: number;
  total?: number | null;
}

interface TaskRunner {
  start(orders: TaskOptions): Promise<TaskReport>;
  next(): Promise<TaskReport>;
  abort(): void;
}
