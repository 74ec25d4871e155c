/** @file The toolbar chooses what a press on the scatter does, and has the buttons to undo it. */

import { sendEvent } from "./connection.js";
import { MODEL_UID } from "./model-gestures.js";
import { scheduleRepaint } from "./paint.js";
import { currentScene, state } from "./state.js";

const TOOLTIPS = {
  line: "Drag the line: by its middle to shift it, by an end to turn it. Drag elsewhere to zoom.",
  move: "Drag a point.",
  add: "Click or brush to add training rows.",
  erase: "Click or brush to erase points.",
};

/** The key of the project in which the tool was selected. */
let toolProjectKey = null;

export class Toolbar {
  constructor(element) {
    this.element = element;
    element.setAttribute("role", "group");
    element.ariaLabel = "Tools for the scatter";
    this.undoButton = createButton("Undo", "Takes back the last thing done by hand.", () =>
      sendEvent({ kind: "undo" }),
    );
    this.removeEditsButton = createButton("Remove edits", "Back to the data as it was.", () =>
      sendEvent({ kind: "set", changes: { edits: [] } }),
    );
    this.undoButton.className = "lr-text-button";
    this.removeEditsButton.className = "lr-text-button";
  }

  update(data) {
    this.data = data;
    this.shownClassesKey = null;
  }

  /** Show the tools that suit the scatter. A scatter that cannot be edited gets none. */
  paint() {
    const scene = currentScene(this.data);
    if (!scene) return;
    const figure = scene.figures.scatter;
    const classes = figure?.layout.meta?.handles.classes;

    const classesKey = String(JSON.stringify(classes));
    if (classesKey !== this.shownClassesKey) {
      this.shownClassesKey = classesKey;
      const toolButtons = classes ? createToolButtons(classes) : [];
      this.element.replaceChildren(...toolButtons, this.undoButton, this.removeEditsButton);
    }

    const buttons = [...this.element.querySelectorAll("[data-tool]")];
    const isToolOffered = buttons.some((button) => button.dataset.tool === state.tool);
    if (toolProjectKey !== this.data.project_key || !isToolOffered) state.tool = "line";
    toolProjectKey = this.data.project_key;
    if (classes && state.tool === "line" && !hasModelLine(figure)) state.tool = "add 0";
    for (const button of buttons) button.ariaPressed = button.dataset.tool === state.tool;

    // Disabled buttons keep their space, so that the chart does not move in mid-stroke.
    this.undoButton.disabled = !scene.can_undo;
    this.removeEditsButton.disabled = !scene.has_edits;
  }
}

/** Return whether the figure shows a fitted line or a decision boundary. */
function hasModelLine(figure) {
  return figure.data.some((trace) => trace.uid === MODEL_UID);
}

/** Create a button for each tool: one "add" tool for each class, or just one if there are none. */
function createToolButtons(classes) {
  const addButtons = classes.length
    ? classes.map(({ label, shade }, index) => createToolButton(`add ${index}`, label, shade))
    : [createToolButton("add 0", "Add")];
  return [
    createToolButton("line", "Line"),
    createToolButton("move", "Move"),
    ...addButtons,
    createToolButton("erase", "Erase"),
  ];
}

/** Create the button that selects `tool`. A `color` marks it as the one that adds a class. */
function createToolButton(tool, text, color) {
  const [toolName] = tool.split(" ");
  const button = createButton(text, TOOLTIPS[toolName], () => {
    state.tool = tool;
    scheduleRepaint();
  });
  button.dataset.tool = tool;
  if (color) {
    button.style.setProperty("--class-color", color);
    button.ariaLabel = `Add ${text}`;
  }
  return button;
}

function createButton(text, tooltip, onClick) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = text;
  button.title = tooltip;
  button.onclick = onClick;
  return button;
}
