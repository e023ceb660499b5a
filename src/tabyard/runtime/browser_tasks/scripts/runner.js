// The runner of one browser task in a page. It keeps the task's first outcome.

/** @param {() => any} compile returns the task's function @returns {TaskRunner} */
export function createRunner(compile) {
  const stop = new AbortController();
  /** @type {TaskReport | null} */
  let outcome = null;
  /** @type {TaskReport | null} */
  let progress = null;
  let wake = () => {};

  /** @param {TaskReport["state"]} state @param {unknown} [text] */
  function end(state, text = "") {
    if (outcome) return;
    outcome = { state, text: state === "done" ? String(text) : String(text).slice(0, 2000) };
    stop.abort();
    wake();
  }

  /** The `task` object that the task's code is given. @param {TaskOptions} orders */
  const taskApi = (orders) => ({
    payload: JSON.parse(orders.payload),
    signal: stop.signal,
    fail: (/** @type {unknown} */ error) => end("failed", error),
    cancel: (reason = "") => end("cancelled", reason),
    complete(/** @type {unknown} */ value) {
      try {
        const text = JSON.stringify(value) ?? "null";
        if (new Blob([text]).size > orders.most) end("too_large");
        else end("done", text);
      } catch (error) {
        end("failed", `its result is not JSON: ${error}`);
      }
    },
    progress(/** @type {number} */ done, /** @type {number | null} */ total = null, message = "") {
      const text = String(message).slice(0, 500);
      progress = { state: "progress", done: Number(done) || 0, total: Number(total) || null, text };
      wake();
    },
  });

  /** Shows an HTML fragment in a frame with no origin, so that it can neither see the page nor restyle it.
   * @param {TaskOptions} orders @param {Record<string, any>} task */
  function showFragment(orders, task) {
    const frame = document.createElement("iframe");
    const { port1, port2 } = new MessageChannel();
    let hasLoaded = false;
    frame.sandbox.add("allow-scripts", "allow-forms");
    frame.title = orders.label || "Browser task";
    frame.style.cssText = `position:fixed;right:0;bottom:0;z-index:2147483647;width:min(100vw,480px);height:0;
      max-height:100vh;border:0;background:white;color-scheme:light;box-shadow:0 0 12px #0004;visibility:hidden`;
    frame.srcdoc = `<!doctype html><script>${FRAGMENT_SCRIPT}</${"script"}>`;
    port1.onmessage = ({ data: [name, ...args] }) => {
      if (name === "height") {
        frame.style.height = `${Number(args[0])}px`;
        frame.style.visibility = args[0] ? "visible" : "hidden";
      } else if (["complete", "fail", "cancel", "progress"].includes(name)) task[name](...args);
    };
    frame.onload = () => {
      if (!hasLoaded) frame.contentWindow?.postMessage(orders, "*", [port2]);
      hasLoaded = true;
    };
    stop.signal.addEventListener("abort", () => frame.remove());
    // The frame inherits the page's policy, and would otherwise just stay silent.
    const probe = Object.assign(document.createElement("script"), { text: "document.currentScript.lang = 'ran'" });
    document.documentElement.append(probe);
    probe.remove();
    if (probe.lang) document.documentElement.append(frame);
    else task.fail("this page's Content-Security-Policy forbids inline scripts, which an HTML fragment needs");
  }

  /** @param {TaskOptions} orders */
  async function run(orders) {
    const task = taskApi(orders);
    // Tabyard keeps the deadline. This timer is for when the connection to it is lost.
    const timer = setTimeout(task.cancel, orders.ms + 1000, "its time was up");
    stop.signal.addEventListener("abort", () => clearTimeout(timer));
    try {
      if (orders.html !== null) return showFragment(orders, task);
      const code = compile();
      if (typeof code !== "function") return task.fail("the code is not a function, such as (payload) => 1 + 1");
      task.complete(await code(task.payload, task));
    } catch (error) {
      task.fail(error);
    }
  }

  /** The outcome, or else the latest progress. @returns {Promise<TaskReport>} */
  async function next() {
    while (!outcome && !progress) await new Promise((resolve) => (wake = () => resolve(null)));
    const report = /** @type {TaskReport} */ (progress ?? outcome);
    progress = null;
    return report;
  }

  return {
    next,
    start(/** @type {TaskOptions} */ orders) {
      run(orders);
      return next();
    },
    abort: () => end("cancelled"),
  };
}
