// Her time on a phrase. It runs while she can see the phrase and the window has the focus.

// Still reading looks like a break. Either counts for this long at most.
const LONGEST_STILL_MS = { phrase: 120_000, note: 300_000 };

let spentMs = 0; // up to her last sign of life
let stillMs = 0; // since then
let longestStillMs = 0;
let lastFrame = null;

export function start(seconds, isNote) {
  [spentMs, stillMs] = [seconds * 1000, 0];
  longestStillMs = LONGEST_STILL_MS[isNote ? "note" : "phrase"];
}

export function onFrame(isShown) {
  const now = performance.now();
  if (lastFrame !== null && isShown && document.hasFocus()) stillMs += now - lastFrame;
  lastFrame = now;
}

export function seconds() {
  stir();
  return Math.round(spentMs / 100) / 10;
}

function stir() {
  spentMs += Math.min(stillMs, longestStillMs);
  stillMs = 0;
}

// These come before the listeners that keep keys and clicks from going further.
for (const type of ["keydown", "pointerdown", "pointermove", "wheel", "click"]) {
  addEventListener(type, stir, { capture: true, passive: true });
}
// A hidden page draws no frames.
document.addEventListener("visibilitychange", () => (lastFrame = null));
