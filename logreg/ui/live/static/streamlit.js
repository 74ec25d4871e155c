/**
 * @file This module holds all that our scripts know about the internals of Streamlit's page.
 * Check it after an upgrade of Streamlit, together with the selectors in the CSS files.
 */

const KEY_CLASS_PREFIX = "st-key-";

function appElement() {
  return document.querySelector('[data-testid="stApp"]');
}

export function isConnected() {
  return appElement().dataset.testConnectionState === "CONNECTED";
}

export function isScriptRunning() {
  return appElement().dataset.testScriptState !== "notRunning";
}

/** Call `listener` whenever the connection to the server drops or comes back. */
export function onConnectionChange(listener) {
  const observer = new MutationObserver(listener);
  observer.observe(appElement(), { attributeFilter: ["data-test-connection-state"] });
}

/** Return whether the browser has the cookie without which Streamlit refuses an upload. */
export function hasXsrfCookie() {
  return document.cookie.includes("_streamlit_xsrf=");
}

/** Return the key of the Streamlit widget around `element` if it has one of `prefixes`, or null. */
export function widgetKeyOf(element, prefixes) {
  const selector = prefixes.map((prefix) => `[class*="${KEY_CLASS_PREFIX}${prefix}"]`).join(", ");
  const container = element.closest(selector);
  if (!container) return null;
  const keyClass = [...container.classList].find((name) => name.startsWith(KEY_CLASS_PREFIX));
  return keyClass.slice(KEY_CLASS_PREFIX.length);
}

/** Return the Streamlit button with this key, if any, and whether the latest rerun has drawn it. */
export function findButton(key) {
  const container = document.querySelector(`.${KEY_CLASS_PREFIX}${key}`);
  const button = container?.querySelector("button");
  return { button, isUpToDate: Boolean(button) && container.dataset.stale === "false" };
}

/**
 * Make a change of the URL within one page replace the current entry of the browser's history.
 * Streamlit adds an entry for every change of a setting, but Back should leave the page.
 */
export function keepSettingsOutOfHistory() {
  const pushState = history.pushState.bind(history);
  history.pushState = (historyState, title, url) => {
    const isSamePage = new URL(url, location.href).pathname === location.pathname;
    if (isSamePage) history.replaceState(historyState, title, url);
    else pushState(historyState, title, url);
  };
}
