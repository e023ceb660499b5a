// Keeps a document's tasks for the debugger, which holds the only handle to this.
(/** @type {(compile: () => any) => TaskRunner} */ runnerFor) => {
  /** @type {Map<string, TaskRunner>} */
  const running = new Map();

  /** @param {string} id @param {Promise<TaskReport> | undefined} coming */
  async function passOn(id, coming) {
    const report = await coming;
    if (report?.state !== "progress") running.delete(id);
    return report;
  }

  return {
    /** @param {string} id @param {TaskOrders} orders @param {() => any} compile */
    start(id, orders, compile) {
      const runner = runnerFor(compile);
      running.set(id, runner);
      return passOn(id, runner.start(orders));
    },
    next: (/** @type {string} */ id) => passOn(id, running.get(id)?.next()),
    abort(/** @type {string} */ id) {
      running.get(id)?.abort();
      running.delete(id);
    },
  };
};
