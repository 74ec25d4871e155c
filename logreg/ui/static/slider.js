// A slider that reports while it is dragged, with a box for an exact value.

import { framesFor, hub, isBehind, repaint, request } from "./hub.js";

const TEMPLATE = `
  <div class="lr-slider-head">
    <span class="lr-label"></span><span class="lr-help" tabindex="0">?</span>
    <button type="button" class="lr-auto">auto</button>
    <input type="text" inputmode="decimal" spellcheck="false" class="lr-exact">
  </div>
  <input type="range" min="0" step="1">`;

const spell = (value) => (value && value < 1e-4 ? value.toExponential() : String(value));

function nearest(values, value) {
  const above = values.findIndex((each) => each >= value);
  if (above <= 0) return above === 0 ? 0 : values.length - 1;
  return value - values[above - 1] < values[above] - value ? above - 1 : above;
}

export function slider(element, data) {
  if (!element.firstChild) element.innerHTML = TEMPLATE;
  const [label, help, auto, exact, range] = element.querySelectorAll("span, button, input");
  label.textContent = data.label;
  help.dataset.help = data.help;
  range.max = data.values.length - 1;
  range.setAttribute("aria-label", data.label);
  range.setAttribute("aria-description", data.help);
  exact.setAttribute("aria-label", "Exact value");
  exact.setAttribute("aria-description", data.label);
  auto.hidden = data.automatic === null;
  auto.title = "Choose it from the data";

  function choose(value) {
    hub.held[data.name] = element.chosen = value;
    hub.step = null;
    // With a frame at hand, the server need not hear of it until the slider is let go.
    if (!(hub.dragging && framesFor(data.name))) request({ [data.name]: value }, { dragging: hub.dragging });
    repaint();
  }

  function letGo() {
    if (!hub.dragging) return;
    hub.dragging = false;
    if (data.name in hub.held) request({ [data.name]: hub.held[data.name] }, { now: true });
  }

  range.oninput = () => choose(data.values[range.valueAsNumber]);
  range.onpointerdown = () => (hub.dragging = true);
  range.onpointerup = range.ontouchend = range.onblur = letGo;
  auto.onclick = () => choose(null);
  exact.oninput = () => exact.setCustomValidity("");
  exact.onchange = () => {
    // In a count a comma groups thousands; anywhere else it is a decimal mark.
    const typed = data.whole ? exact.value.replace(/[, ](?=\d{3})/g, "") : exact.value.replace(",", ".");
    const value = typed.trim() ? Number(typed) : NaN;
    if (value >= data.low && value <= data.high && (!data.whole || Number.isInteger(value))) {
      choose(value);
    } else {
      exact.setCustomValidity(data.allowed);
      exact.reportValidity();
    }
  };

  element.release = () => delete hub.held[data.name];

  // What was chosen stands until `data` is from after it.
  return () => {
    if (!hub.dragging && !isBehind(data.heard)) element.chosen = undefined;
    const value = element.chosen ?? data.value;
    auto.setAttribute("aria-pressed", element.chosen === undefined ? data.automatic : element.chosen === null);
    const state = `${value} ${data.values[0]} ${range.max}`; // a box that is being typed in is left alone
    if (state === element.shown) return;
    element.shown = state;
    range.value = nearest(data.values, value);
    range.setAttribute("aria-valuetext", spell(value));
    range.style.setProperty("--filled", `${(100 * range.value) / range.max}%`);
    exact.value = spell(value);
    exact.setCustomValidity("");
  };
}
