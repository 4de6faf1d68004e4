// The labelling screen's keys, clicks and taps. None of them reaches Label Studio, whose own
// handling can record an answer that the nurse did not give.

import * as answering from "./answering.js";
import { boxes, scrollNote } from "./editor.js";
import { one } from "./page.js";

const SCROLLING = /^(Arrow(Up|Down)|Page(Up|Down)|Home|End)$/;
const guideline = one("#wr-guideline");
const remark = one("#wr-remark input");

let tabbed = false; // Enter saves, unless she has just moved to a link or a button with Tab

// The guideline, which counts as read when she closes it

guideline.addEventListener("beforetoggle", ({ newState }) => {
  if (newState === "open") return;
  answering.guardAgainstTwice();
  if (guideline.dataset.unread) answering.noteAsRead();
});

guideline.addEventListener("toggle", ({ newState }) => {
  if (newState === "open" || !guideline.dataset.unread) return;
  delete guideline.dataset.unread;
  guideline.querySelector(".wr-notice").remove();
  guideline.popover = "auto";
});

function onGuidelineKey(event) {
  const [text, close] = guideline.children;
  if (event.key === "Escape" || (event.key.toLowerCase() === "g" && !event.repeat)) {
    guideline.hidePopover();
  } else if (event.key === "Tab") {
    event.preventDefault();
    (document.activeElement === close ? text : close).focus();
  } else if (document.activeElement !== close || SCROLLING.test(event.key)) {
    text.focus();
  }
}

// The topics' descriptions, which this browser remembers to show

function describe(isOn) {
  document.body.toggleAttribute("data-described", isOn);
  one("#wr-describe").setAttribute("aria-pressed", isOn);
  localStorage.setItem("wardrank-descriptions", isOn);
}

const toggleDescriptions = () => describe(!document.body.hasAttribute("data-described"));

// Keys

const ACTIONS = {
  enter: answering.submit,
  s: answering.skip,
  backspace: answering.stepBack,
  u: answering.toggleUnsure,
  d: toggleDescriptions,
  g: () => guideline.showPopover(),
};

/** Windows hides the Shift of a numpad's digit, and sends the key's arrow though Num Lock is on. */
const isShifted = (event) =>
  event.shiftKey || (/^Numpad\d$/.test(event.code) && !/^\d$/.test(event.key) && event.getModifierState("NumLock"));

/** Give a key's digit. With Shift, only its place on the keyboard tells that. */
function digitOf(event) {
  const place = isShifted(event) ? /^(?:Digit|Numpad)(\d)$/ : /^Digit(\d)$/;
  const [, digit] = place.exec(event.code) ?? /^(\d)$/.exec(event.key) ?? [];
  return digit === undefined ? null : Number(digit);
}

function actionFor(event) {
  const digit = digitOf(event);
  if (digit === 0) return () => answering.choose(answering.NONE);
  if (digit) return () => answering.choose(digit <= answering.NONE ? digit - 1 : undefined, isShifted(event));
  if (event.key === " " && boxes().includes(event.target)) return () => answering.choose(boxes().indexOf(event.target));
  return ACTIONS[event.key.toLowerCase()];
}

function onKey(event) {
  event.stopImmediatePropagation();
  if (event.type !== "keydown" || event.ctrlKey || event.metaKey || event.altKey) return;
  answering.notePress(event.key === "Enter" ? "Enter" : event.code);
  if (event.target === remark) return onRemarkKey(event);
  document.documentElement.dataset.keyboard = "";
  if (answering.isReading()) return onGuidelineKey(event);
  if (event.key === "Enter" && tabbed && event.target.closest?.("a, button")) return;
  if (event.key === "Tab") tabbed = true;

  const act = actionFor(event);
  if (act) {
    event.preventDefault();
    tabbed = false;
    if (!event.repeat) act();
  } else if (SCROLLING.test(event.key)) {
    event.preventDefault();
    scrollNote(event.key);
  }
}

/** Enter and Esc end her words, and give the keys back to the answer. */
function onRemarkKey({ key, isComposing }) {
  if (!isComposing && (key === "Enter" || key === "Escape")) remark.blur();
}

// Clicks and taps

function onPointer() {
  tabbed = false;
  answering.notePress("click");
}

function onClick(event) {
  // Label Studio would load our links into its own page.
  if (event.target.closest?.("a")) return event.stopImmediatePropagation();
  const label = event.target.closest?.(".wr-choices label");
  if (!label) return;
  event.stopImmediatePropagation();
  event.preventDefault();
  answering.choose(boxes().indexOf(label.querySelector("input")));
}

for (const type of ["keydown", "keyup", "keypress"]) addEventListener(type, onKey, true);
addEventListener("click", onClick, true);
addEventListener("pointerdown", onPointer, true);
one("#wr-save").addEventListener("click", answering.submit);
one("#wr-skip").addEventListener("click", answering.skip);
one("#wr-previous").addEventListener("click", answering.stepBack);
one("#wr-unsure").addEventListener("click", ({ detail }) => detail > 1 || answering.toggleUnsure());
one("#wr-describe").addEventListener("click", toggleDescriptions);
remark.addEventListener("blur", answering.sendRemark);

describe(localStorage.getItem("wardrank-descriptions") === "true");
if (guideline.dataset.unread) guideline.showPopover();
answering.start();
