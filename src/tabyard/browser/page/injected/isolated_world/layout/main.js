// The entry point of the isolated world's script for an engine with layout, such as Chromium.

import * as api from "../api.js";
import { install } from "../install.js";
import * as pickers from "../widgets/picker_api.js";
import * as clipboard from "./clipboard.js";
import { showsSpinner } from "./loading_overlays.js";
import { readPage } from "./scroll_reveal.js";
import * as screenshots from "./screenshots.js";
import { scrollPane, scrollToElement } from "./scrolling.js";
import * as selectGeometry from "./select_geometry.js";

install({
  ...api,
  ...clipboard,
  ...pickers,
  ...screenshots,
  ...selectGeometry,
  readPage,
  scrollPane,
  scrollToElement,
  showsSpinner,
});
