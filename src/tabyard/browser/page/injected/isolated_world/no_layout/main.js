// The entry point of the isolated world's script for an engine without layout, such as Lightpanda.

import * as api from "../api.js";
import { install } from "../install.js";
import { probeImages } from "./broken_images.js";
import { learnSheet } from "./css_rules.js";
import "./polyfills.js";

install({
  ...api,
  learnSheet,
  /** @type {(...args: Parameters<typeof api.readPage>) => Promise<unknown>} */
  async readPage(held, extent) {
    if (extent !== "noticed") await probeImages();
    return api.readPage(held, extent);
  },
});
