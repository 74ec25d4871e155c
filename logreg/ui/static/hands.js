// The pointer, a finger and the keyboard on a chart. What they do there is in gestures.js.

import { GESTURES, cellsAt, lineOf, rowsOf } from "./gestures.js";
import { act, hub, isBehind, repaint } from "./hub.js";
import { hiddenIn, plotArea } from "./layer.js";

const REACH = { mouse: 11, touch: 22 };
const DOUBLE_CLICK_MS = 300; // which zooms out, and must not count as a click
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = "Arrows move, N finds the next, Enter presses or lets go, Esc cancels.";

// `view()` gives what the chart shows: its traces, `meta`, θ and ink.
export function attachHands(element, view) {
  const speaker = Object.assign(document.createElement("span"), { className: "lr-spoken", ariaLive: "polite" });
  let gesture = null, unanswered = [], cursor = null, found = -1, click = null;
  const hands = { version: 0 };

  function chart() {
    const { traces, meta, ...rest } = view();
    return { ...rest, hidden: hiddenIn(element), handles: meta?.handles, area: plotArea(element), traces: hands.dressed(traces) };
  }

  function placeOf(event) {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  const changed = () => repaint(hands.version++);

  function start(place, reach) {
    const now = chart(), [tool, label] = hub.tool.split(" ");
    return now.handles && now.area?.holds(place) ? GESTURES[tool](now, place, reach, +label) : null;
  }

  function press(place, reach) {
    gesture = start(place, reach);
    if (!gesture) return false;
    unanswered.push(Object.assign(gesture, { id: null }));
    hub.dragging = true;
    addEventListener("keydown", cancel);
    drag(place);
    return true;
  }

  function drag(place, isLast = false) {
    if (place) gesture.to(plotArea(element).within(place));
    const asked = gesture.act(), said = JSON.stringify(asked);
    // A fit that cannot keep up with the pointer waits until it is let go.
    if (asked && (isLast || (said !== gesture.said && hub.scene.is_quick))) {
      [gesture.id, gesture.said] = [act(asked, { id: gesture.id, dragging: !isLast }), said];
    }
    changed();
  }

  function end() {
    removeEventListener("keydown", cancel);
    [gesture, hub.dragging] = [null, false];
    changed();
  }

  function release() {
    if (!gesture) return;
    drag(null, true);
    end();
  }

  function cancel(event) {
    if (event.key !== "Escape") return;
    if (gesture.id) act({ kind: "undo", of: gesture.id });
    unanswered.pop();
    end();
  }

  function pick(place) {
    const { meta } = view(), { x, y } = plotArea(element);
    const changes = meta.picks?.[Math.round(x.value(place[0]))];
    if (meta.places) act({ kind: "place", x: x.value(place[0]), y: y.value(place[1]) });
    else if (changes) act({ kind: "set", changes });
  }

  function awaitClick(down) {
    const place = placeOf(down), isSecond = click !== null;
    clearTimeout(click);
    click = null;
    if (isSecond || !plotArea(element)?.holds(place)) return;
    // Plotly covers the page while the button is down, so the release is not this element's.
    addEventListener("pointerup", (up) => {
      if (up.timeStamp - down.timeStamp > 1000 || Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 4) return;
      click = setTimeout(() => pick(place, (click = null)), DOUBLE_CLICK_MS);
    }, { once: true });
  }

  function onKey(event) {
    const now = chart(), { area, handles } = now;
    if (!handles || !area || event.target !== element || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== "z" || gesture) return;
      event.preventDefault();
      return act({ kind: "undo" });
    }
    // Any other key, such as Shift in the middle of a drag, must leave the chart to the mouse.
    if (!(event.key in ARROWS || ["n", "N", "Enter", " "].includes(event.key))) return;
    cursor ??= [area.left + area.width / 2, area.top + area.height / 2];
    if (event.key in ARROWS) {
      cursor = area.within(cursor.map((at, axis) => at + ARROWS[event.key][axis] * (event.shiftKey ? 2 : 10)));
      if (gesture) drag(cursor);
    } else if (event.key.toLowerCase() === "n" && !gesture) {
      const line = hub.tool === "line" && lineOf(now);
      const stops = line ? [0.5, 0.9, 0.1].map((share) => line[Math.floor(share * line.length)]) : rowsOf(now).sort((a, b) => a.place[0] - b.place[0]);
      found = (found + (event.shiftKey ? stops.length - 1 : 1)) % (stops.length || 1);
      cursor = stops[found]?.place ?? cursor;
    } else if (event.key === "Enter" || event.key === " ") {
      const isHeld = !gesture && press(cursor, REACH.mouse) && ["line", "move"].includes(hub.tool);
      if (!isHeld) release();
    } else {
      return;
    }
    event.preventDefault();
    speaker.textContent = `${gesture ? "Holding at" : "At"} ${cellsAt(now, cursor).map((cell) => cell.join(" ")).join(", ")}`;
    changed();
  }

  const listeners = {
    pointerdown(event) {
      if (event.button || !event.isPrimary || event.target.closest(".modebar, .legend")) return;
      release();
      cursor = null;
      if (view().meta?.picks || view().meta?.places) return awaitClick(event);
      if (!press(placeOf(event), REACH[event.pointerType] ?? REACH.mouse)) return;
      event.preventDefault(); // so that Plotly hears of no mouse, and starts no zoom
      element.focus({ preventScroll: true, focusVisible: false });
      element.setPointerCapture(event.pointerId);
    },
    touchstart(event) {
      if (!gesture) return;
      event.preventDefault();
      event.stopPropagation();
    },
    pointermove(event) {
      if (gesture && !cursor && event.isPrimary) return drag(placeOf(event));
      const canPress = !event.buttons && view().meta?.handles && start(placeOf(event), REACH.mouse);
      element.dataset.cursor = canPress ? hub.tool.split(" ")[0] : view().meta?.picks || view().meta?.places ? "pick" : "";
    },
    lostpointercapture: (event) => event.target === element && release(),
    keydown: onKey,
    blur() {
      if (!cursor) return;
      release();
      changed((cursor = null));
    },
  };
  for (const [name, listener] of Object.entries(listeners)) {
    element.addEventListener(name, listener, { capture: true, passive: false });
  }

  // Whether there is anything of ours to draw. It also keeps the chart's part for the keyboard.
  hands.isBusy = (meta) => {
    if (unanswered.length > Boolean(gesture) && !isBehind(hub.scene.answers)) {
      unanswered = gesture ? [gesture] : [];
      hands.version++;
    }
    if (meta?.handles && !speaker.isConnected) element.append(speaker);
    if (Boolean(meta?.handles) !== (element.tabIndex === 0)) {
      element.setAttribute("role", meta?.handles ? "application" : "figure");
      element.setAttribute("aria-description", meta?.handles ? KEYS : "");
      if (meta?.handles) element.tabIndex = 0;
      else element.removeAttribute("tabindex");
    }
    return unanswered.length > 0 || cursor !== null;
  };

  hands.dressed = (traces) => {
    const shown = unanswered.reduce((all, each) => each.shown(all), traces), area = cursor && plotArea(element);
    if (!area) return shown;
    const marker = { color: view().ink, size: 18, symbol: "circle-open", line: { width: 2 } };
    return [...shown, { uid: "cursor", mode: "markers", marker, x: [area.x.value(cursor[0])], y: [area.y.value(cursor[1])] }];
  };
  hands.release = release;
  return hands;
}
