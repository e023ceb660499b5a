// The entry point of the isolated world's script for an engine with layout, such as Chromium.

import * as api from "../api.js";
import { install } from "../install.js";
import * as pickers from "../widgets/picker_api.js";
import { learnSheet, takeWantedSheets } from "./chunks/cross_origin_sheets.js";
import * as clipboard from "./clipboard.js";
import * as drags from "./drags.js";
import * as hoverSpots from "./hover_spots.js";
import { showsSpinner } from "./loading_overlays.js";
import { readPage } from "./scroll_reveal.js";
import * as screenshots from "./screenshots.js";
import * as selectGeometry from "./select_geometry.js";
import * as scrolling from "./scrolling.js";
import * as shared from "./shared.js";
import * as tableScan from "./table_scan.js";
import * as textSelection from "./text_selection.js";

install(
  {
    ...api,
    ...clipboard,
    ...pickers,
    ...screenshots,
    ...selectGeometry,
    ...drags,
    ...hoverSpots,
    ...scrolling,
    ...tableScan,
    ...textSelection,
    learnSheet,
    readPage,
    showsSpinner,
    takeWantedSheets,
  },
  shared,
);
