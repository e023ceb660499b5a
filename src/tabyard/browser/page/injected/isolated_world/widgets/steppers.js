// Steppers: a number that cannot be typed, between a button that lowers it and one that raises it.

import { isWithin } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { buttonsIn, isOff, labelsIn, textIn, wordsIn, wrappersOf } from "./shapes.js";

const LOWERS = /\b(minus|decrease|decrement|fewer|less|subtract)\b/;
const RAISES = /\b(plus|increase|increment|more|add)\b/;

/** @param {Element} root */
export function stepperIn(root) {
  const buttons = buttonsIn(root);
  const lower = buttons.find((button) => /^[-−–]$/.test(textIn(button)) || LOWERS.test(wordsIn(button)));
  const raise = buttons.find((button) => button !== lower && (textIn(button) === "+" || RAISES.test(wordsIn(button))));
  const numbers = labelsIn(root).filter(
    ({ element, text }) => /^-?\d+(\.\d+)?$/.test(text) && !buttons.some((button) => isWithin(element, button)),
  );
  return lower && raise && buttons.length === 2 && numbers.length === 1 ? { lower, raise, number: numbers[0] } : null;
}

/** @param {number} id */
export function stepperState(id) {
  const field = elementOf(id);
  const stepper = [field, ...wrappersOf(field, 3)].map(stepperIn).find(Boolean);
  if (!stepper) return null;
  const usable = (/** @type {Element} */ button) => (isOff(button) ? null : describeElement(button));
  return { value: Number(stepper.number.text), lower: usable(stepper.lower), raise: usable(stepper.raise) };
}
