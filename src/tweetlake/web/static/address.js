// The address holds the page's whole state.
import { useEffect, useState } from "./libraries/preact.js";

// These hold from one view to the next.
const SETTINGS = ["mask", "tz", "as_of"];

export const setting = (name) => new URLSearchParams(location.search).get(name) ?? undefined;
export const settings = (name) => new URLSearchParams(location.search).getAll(name);
export const isMasked = () => setting("mask") === "true";

// A list repeats its name, and undefined removes it.
export function withChanges(parameters, changes) {
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const item of [value ?? []].flat()) parameters.append(name, item);
  }
  return parameters.size ? `?${parameters}` : "";
}

export const changed = (changes) => `/${withChanges(new URLSearchParams(location.search), changes)}`;

// Another query starts every list at its first page, and the map at its whole extent.
export const withQuery = (q) => changed({ q, page: undefined, links: undefined, at: undefined });

export function fresh(parameters) {
  const kept = Object.fromEntries(SETTINGS.map((name) => [name, setting(name)]));
  return `/${withChanges(new URLSearchParams(), { ...parameters, ...kept })}`;
}

export function go(address, { replace = false } = {}) {
  history.replaceState({ top: scrollY }, "");
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

// The browser would scroll back before the answers are there, and so to the top.
function scrollBack({ state }) {
  const address = location.search, until = performance.now() + 3000;
  (function attempt() {
    if (!state?.top || address !== location.search || performance.now() > until) return;
    const isReady = document.querySelector("main")?.dataset.address === address && document.documentElement.scrollHeight >= state.top + innerHeight;
    if (isReady) scrollTo(0, state.top);
    else requestAnimationFrame(attempt);
  })();
}

export function useAddress() {
  const [, setAddress] = useState(location.search);
  useEffect(() => {
    addEventListener("popstate", () => setAddress(location.search));
    history.scrollRestoration = "manual";
    addEventListener("popstate", scrollBack);
    addEventListener("pagehide", () => history.replaceState({ top: scrollY }, ""));
    scrollBack(history);
    addEventListener("click", (event) => {
      const address = event.target.closest("a")?.getAttribute("href");
      if (!/^\/(\?|$)/.test(address) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      go(address);
      document.querySelector("main").focus({ preventScroll: true });
      if (!event.target.closest("[data-stays]")) scrollTo(0, 0);
    });
  }, []);
}
