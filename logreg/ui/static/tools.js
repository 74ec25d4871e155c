// The buttons that choose what a press on the scatter does, and the box that θ is typed in.

import { act, currentScene, hub, isActing, repaint } from "./hub.js";

const HINTS = {
  line: "Drag the line: by its middle to shift it, by an end to turn it. Drag elsewhere to zoom.",
  move: "Drag a point.",
  add: "Click or brush to add training rows.",
  erase: "Click or brush to erase points.",
};

function button(text, title, onclick) {
  return Object.assign(document.createElement("button"), { type: "button", textContent: text, title, onclick });
}

function toolButton(tool, text, shade) {
  const own = button(text, HINTS[tool.split(" ")[0]], () => repaint((hub.tool = tool)));
  own.dataset.tool = tool;
  if (shade) {
    own.style.setProperty("--shade", shade);
    own.ariaLabel = `Add ${text}`;
  }
  return own;
}

export function tools(element, data) {
  element.setAttribute("role", "group");
  element.ariaLabel = "Tools for the scatter";
  const undo = button("Undo", "Takes back the last thing done by hand.", () => act({ kind: "undo" }));
  const clear = button("Remove edits", "Back to the data as it was.", () => act({ kind: "set", changes: { edits: [] } }));
  undo.className = clear.className = "lr-plain";
  let shown;
  return () => {
    const scene = currentScene(data), figure = scene?.figures.scatter, classes = figure?.layout.meta?.handles.classes;
    if (!scene) return;
    if (shown !== (shown = String(JSON.stringify(classes)))) {
      const adders = classes?.length ? classes.map(({ label, shade }, at) => toolButton(`add ${at}`, label, shade)) : [toolButton("add 0", "Add")];
      const all = [toolButton("line", "Line"), toolButton("move", "Move"), ...adders, toolButton("erase", "Erase")];
      element.replaceChildren(...(classes ? all : []), undo, clear);
    }
    const buttons = [...element.querySelectorAll("[data-tool]")];
    if (hub.toolFor !== data.subject || !buttons.some((each) => each.dataset.tool === hub.tool)) hub.tool = "line";
    hub.toolFor = data.subject;
    if (classes && hub.tool === "line" && !figure.data.some((trace) => trace.uid === "ours")) hub.tool = "add 0";
    for (const each of buttons) each.ariaPressed = each.dataset.tool === hub.tool;
    // They keep their room, so that the chart does not move under the pen as they appear.
    [undo.disabled, clear.disabled] = [!scene.can_undo, !scene.is_edited];
  };
}

export function weights(element, data) {
  if (!element.firstChild) element.innerHTML = '<label>θ <input type="text" spellcheck="false" class="lr-exact"></label>';
  const box = element.querySelector("input");
  box.title = "The weights of the scaled terms, the intercept first. Type your own, and press Enter.";
  box.oninput = () => {
    element.isTyping = true;
    box.setCustomValidity("");
  };
  box.onchange = () => {
    element.isTyping = false;
    element.asked = act({ kind: "theta", text: box.value });
  };
  box.onblur = () => repaint((element.isTyping = false));
  return (frame) => {
    const scene = currentScene(data), theta = scene && (frame?.readouts.theta ?? scene.readouts.theta);
    element.style.visibility = theta ? "" : "hidden";
    if (!theta || element.isTyping || isActing()) return;
    element.isTyping = scene.refusal[0] === element.asked;
    box.setCustomValidity(element.isTyping ? scene.refusal[1] : "");
    element.asked = null;
    if (element.isTyping) return void box.reportValidity();
    box.value = theta.split(",").map((each) => Number(Number(each).toPrecision(6))).join(", ");
  };
}
