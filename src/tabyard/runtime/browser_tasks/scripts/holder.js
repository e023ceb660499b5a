// The running tasks of a document in an agent's tab. in_tab.py holds the only handle to `taskHolder`.

import { createRunner } from "./runner.js";

/** @type {Map<string, TaskRunner>} */
const running = new Map();

/** @param {string} id @param {Promise<TaskReport> | undefined} coming */
async function awaitReport(id, coming) {
  const report = await coming;
  if (report?.state !== "progress") running.delete(id);
  return report;
}

export const taskHolder = {
  /** @param {string} id @param {TaskOptions} orders @param {() => any} compile */
  start(id, orders, compile) {
    const runner = createRunner(compile);
    running.set(id, runner);
    return awaitReport(id, runner.start(orders));
  },
  next: (/** @type {string} */ id) => awaitReport(id, running.get(id)?.next()),
  abort(/** @type {string} */ id) {
    running.get(id)?.abort();
    running.delete(id);
  },
};
