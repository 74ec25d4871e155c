/** @file This slider sends its value while it is dragged, and has a box for an exact value. */

import { hasNewerRequestThan, sendRequest } from "./connection.js";
import { scheduleRepaint } from "./paint.js";
import { framesFor, state } from "./state.js";

const TEMPLATE = `
  <div class="lr-slider-head">
    <span class="lr-label"></span><span class="lr-help" tabindex="0">?</span>
    <button type="button" class="lr-auto">auto</button>
    <input type="text" inputmode="decimal" spellcheck="false" class="lr-text-box">
  </div>
  <input type="range" min="0" step="1">`;
const EXPONENT_NOTATION_BELOW = 1e-4;
/** This is the value of a setting that is left to be chosen from the data. */
const AUTOMATIC = null;

export class Slider {
  constructor(element) {
    element.innerHTML = TEMPLATE;
    this.label = element.querySelector(".lr-label");
    this.help = element.querySelector(".lr-help");
    this.autoButton = element.querySelector(".lr-auto");
    this.textBox = element.querySelector(".lr-text-box");
    this.range = element.querySelector('[type="range"]');
    /** The user's choice until the server confirms it, and otherwise undefined. */
    this.chosenValue = undefined;
    this.shownKey = null;

    this.range.oninput = () => this.choose(this.data.values[this.range.valueAsNumber]);
    this.range.onpointerdown = () => this.startDrag();
    this.range.onpointerup = this.range.ontouchend = this.range.onblur = () => this.endDrag();
    this.autoButton.onclick = () => this.choose(AUTOMATIC);
    this.textBox.oninput = () => this.textBox.setCustomValidity("");
    this.textBox.onchange = () => this.chooseTypedValue();
  }

  update(data) {
    this.data = data;
    this.label.textContent = data.label;
    this.help.dataset.help = data.help;
    this.range.max = data.values.length - 1;
    this.range.setAttribute("aria-label", data.label);
    this.range.setAttribute("aria-description", data.help);
    this.textBox.setAttribute("aria-label", "Exact value");
    this.textBox.setAttribute("aria-description", data.label);
    this.autoButton.hidden = data.is_automatic === null;
    this.autoButton.title = "Choose it from the data";
  }

  /** Show the user's choice until the server's data is newer, and then the server's value. */
  paint() {
    const { data, range } = this;
    if (!state.isDragging && !hasNewerRequestThan(data.received_request)) {
      this.chosenValue = undefined;
    }
    const value = this.chosenValue ?? data.value;
    const isAutomatic =
      this.chosenValue === undefined ? data.is_automatic : this.chosenValue === AUTOMATIC;
    this.autoButton.setAttribute("aria-pressed", isAutomatic);

    // Nothing is written unless something has changed, so that typing in the box is not disturbed.
    const key = `${value} ${data.values[0]} ${range.max}`;
    if (key === this.shownKey) return;
    this.shownKey = key;
    range.value = indexOfNearest(data.values, value);
    range.setAttribute("aria-valuetext", formatValue(value));
    range.style.setProperty("--filled", `${(100 * range.value) / range.max}%`);
    this.textBox.value = formatValue(value);
    this.textBox.setCustomValidity("");
  }

  dispose() {
    delete state.pendingValues[this.data.name];
  }

  /** Take a value from the user: show its frame if there is one, and tell the server. */
  choose(value) {
    const { name } = this.data;
    this.chosenValue = value;
    state.pendingValues[name] = value;
    state.replayPosition = null;
    // With frames at hand, the server need not know the value until the slider is released.
    const isDraggedWithFrames = state.isDragging && framesFor(name);
    if (!isDraggedWithFrames) sendRequest({ [name]: value }, { dragging: state.isDragging });
    scheduleRepaint();
  }

  /** Choose the number in the text box, or tell the user which numbers are allowed. */
  chooseTypedValue() {
    const { min, max, is_integer: isInteger } = this.data;
    const value = parseNumber(this.textBox.value, isInteger);
    if (value >= min && value <= max && (!isInteger || Number.isInteger(value))) {
      this.choose(value);
    } else {
      this.textBox.setCustomValidity(this.data.range_message);
      this.textBox.reportValidity();
    }
  }

  startDrag() {
    state.isDragging = true;
  }

  /** End a drag, and send its last value at once. */
  endDrag() {
    if (!state.isDragging) return;
    state.isDragging = false;
    const { name } = this.data;
    if (name in state.pendingValues) {
      sendRequest({ [name]: state.pendingValues[name] }, { immediately: true });
    }
  }
}

/** Return a value as text, with an exponent if it is very small. */
function formatValue(value) {
  return value && value < EXPONENT_NOTATION_BELOW ? value.toExponential() : String(value);
}

/**
 * Return the number that `text` holds, or NaN.
 * A comma separates thousands in an integer, and is a decimal mark in any other number.
 */
function parseNumber(text, isInteger) {
  const plain = isInteger ? text.replace(/[, ](?=\d{3})/g, "") : text.replace(",", ".");
  return plain.trim() ? Number(plain) : NaN;
}

/** Return the index of the item of `sortedValues` that is nearest to `value`. */
function indexOfNearest(sortedValues, value) {
  const above = sortedValues.findIndex((candidate) => candidate >= value);
  if (above === -1) return sortedValues.length - 1;
  if (above === 0) return 0;
  const below = above - 1;
  return value - sortedValues[below] < sortedValues[above] - value ? below : above;
}
