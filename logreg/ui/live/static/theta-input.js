/** @file This text box shows the weights θ, and lets the user type their own. */

import { hasUnansweredEvent, sendEvent } from "./connection.js";
import { scheduleRepaint } from "./paint.js";
import { currentScene } from "./state.js";

const TEMPLATE = '<label>θ <input type="text" spellcheck="false" class="lr-text-box"></label>';
const TOOLTIP =
  "The weights of the scaled terms, the intercept first. With ordered classes, the gaps between " +
  "cutpoints come last. Type your own, and press Enter.";
const SIGNIFICANT_DIGITS = 6;

export class ThetaInput {
  constructor(element) {
    this.element = element;
    /** Whether the box holds the user's own text, which a repaint must not overwrite. */
    this.isEditing = false;
    /** The id of the event that sent the typed text, until the server has answered it. */
    this.sentEventId = null;

    element.innerHTML = TEMPLATE;
    this.textBox = element.querySelector("input");
    this.textBox.title = TOOLTIP;
    this.textBox.oninput = () => {
      this.isEditing = true;
      this.textBox.setCustomValidity("");
    };
    this.textBox.onchange = () => {
      this.isEditing = false;
      this.sentEventId = sendEvent({ kind: "theta", text: this.textBox.value });
    };
    this.textBox.onblur = () => {
      this.isEditing = false;
      scheduleRepaint();
    };
  }

  update(data) {
    this.data = data;
  }

  /** Show the current θ. If the server rejected the typed one, keep that text and say why. */
  paint(frame) {
    const scene = currentScene(this.data);
    const theta = scene && (frame?.readouts.theta ?? scene.readouts.theta);
    this.element.style.visibility = theta ? "" : "hidden";
    if (!theta || this.isEditing || hasUnansweredEvent()) return;

    const [rejectedEventId, errorMessage] = scene.theta_error;
    const isRejected = rejectedEventId === this.sentEventId;
    this.sentEventId = null;
    this.isEditing = isRejected;
    this.textBox.setCustomValidity(isRejected ? errorMessage : "");
    if (isRejected) this.textBox.reportValidity();
    else this.textBox.value = roundWeights(theta);
  }
}

/** Return comma-separated weights with each one rounded for display. */
function roundWeights(theta) {
  const round = (weight) => Number(Number(weight).toPrecision(SIGNIFICANT_DIGITS));
  return theta.split(",").map(round).join(", ");
}
