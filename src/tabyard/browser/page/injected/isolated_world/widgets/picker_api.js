// The functions for dates, ratings, steppers and colours that Python may call. They need layout.

export { nextCalendarStep, startCalendarSearch } from "./calendar_steps.js";
export { colourControls, shownColours } from "./colours.js";
export { calendarMarks, clearButtonOf, shownDate, startDateEntry, takesTyping } from "./date_pickers.js";
export { dateSections, timeSections } from "./date_sections.js";
export { inPageLanguage } from "./month_names.js";
export {
  awaitPopup,
  clearButtonInPopup,
  confirmButtonOf,
  isInDialog,
  pressBesidePopup,
  startPicking,
} from "./picker_popups.js";
export { ratingState } from "./ratings.js";
export { setThumbInput, sliderMarks, sliderPlaces } from "./sliders.js";
export { awaitStill } from "./shapes.js";
export { stepperState } from "./steppers.js";
export { timeCell, timePanel } from "./time_panels.js";
