interface TaskOrders {
  /** As JSON. */
  payload: string;
  html: string | null;
  label: string;
  ms: number;
  /** Bytes that the result may have. */
  most: number;
}

interface TaskReport {
  state: "progress" | "done" | "failed" | "cancelled" | "too_large";
  text: string;
  done?: number;
  total?: number | null;
}

interface TaskRunner {
  start(orders: TaskOrders): Promise<TaskReport>;
  next(): Promise<TaskReport>;
  abort(): void;
}
