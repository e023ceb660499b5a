// The functions that Python may call by name, as `document.call("find", ...)`. Each variant's main.js adds its own.

export { focusedControl, outlineOf, textAround } from "./approval_details.js";
export { formatHints } from "./widgets/date_pickers.js";
export { focusThumb, sliderState } from "./widgets/sliders.js";
export { blockSubmits, matchRows, partOfSelect, pressBeside, readSelect } from "./widgets/custom_select.js";
export { bestNames, optionsIfMultiple, selectOptions } from "./widgets/option_matching.js";
export { textsAndRows } from "./element_listing.js";
export { candidatesFor, formerIdOf, identitiesNow, listedRowOf } from "./element_refs.js";
export { check, isStillShown } from "./element_visibility.js";
export { fieldState, fieldStateIfThere, fileInputOf, inspectField, passwordValues } from "./form_fields.js";
export { blurFocused, focusOn, pasteIfDrawn, setPicker, startTyping } from "./form_fields.js";
export { hasLostTypedField, isTextFieldFocused, resumeTyping } from "./form_fields.js";
export { frameBoxOf, notePanesAround, outOfFrame, relay } from "./frame_coordinates.js";
export { isSmallPage } from "./closed_roots.js";
export { htmlOf } from "./get_html.js";
export { aim, finishAction, refuseIfDisabled, takeVerdict } from "./hit_target.js";
export { awaitChange } from "./page_changes.js";
export { codeEditorText, isCodeEditor } from "./widgets/code_editors.js";
export { announceDoubleClick, beginEdit, editedText, focusPlace, guardEnter } from "./widgets/inline_editors.js";
export {
  hasOpenedDialog,
  isEditingNextCell,
  isEditorOpen,
  openedField,
  saveButtonOf,
} from "./widgets/inline_editors.js";
export { pasteLongText, setLongText } from "./widgets/long_text.js";
export { dangerOfKey } from "./secret_keys.js";
export { drawnText, hideValues, insertSecret, insertSecretAtCaret, secretBoxes } from "./secrets.js";
export { find, pointAt } from "./selector_engine.js";
export { beginAction, nextFrame, settle } from "./settle.js";
export { sideEffects } from "./side_effects.js";
export { expectSlots, readPage, readScope } from "./snapshot.js";
export { clearFileInput, uploadPartsOf } from "./widgets/uploads.js";
export { choiceOptions, choiceState, choiceSurface } from "./widgets/choices.js";
export { comingValue } from "./user_typing.js";

/** Clears local and session storage. Sandboxed frames and error pages have no storage, and throw when it is touched. */
export function clearWebStorage() {
  if (origin !== "null") for (const storage of [localStorage, sessionStorage]) storage.clear();
}
