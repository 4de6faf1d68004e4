// Moving through the hidden words by keyboard. Space and Enter are the browser's own.
"use strict";

(() => {
  const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };
  const boxes = () => [...document.querySelectorAll(".wr-found [type=checkbox]")];

  document.addEventListener("keydown", (event) => {
    const all = boxes();
    const at = all.indexOf(event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || (at < 0 && event.target.matches("input"))) return;
    // A held Enter would go on to confirm pages that she has not read.
    if (event.key === "Enter" && event.repeat) event.preventDefault();
    const next = event.key in STEPS && all[at < 0 ? 0 : at + STEPS[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus({ preventScroll: true });
    next.closest("label").scrollIntoView({ block: "nearest" });
  });

  // pages.js replaces the body with the next words, which start at the top.
  new MutationObserver(() => scrollTo(0, 0)).observe(document.documentElement, { childList: true });
})();
