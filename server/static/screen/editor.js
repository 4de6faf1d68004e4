// Label Studio's editor, which draws the note and the choices, and holds the ticks.
// A choice is known by its position. The last is "none of these".

import { one, pause, settings } from "./page.js";

const LINES_BELOW = 3.5; // from the top of the phrase to the bottom of the note's box

let store;

export const boxes = () => [...document.querySelectorAll(".wr-choices input")];
const choices = () => store.annotationStore.selected.names.get("topics").children;

export async function load() {
  while (!window.LabelStudio) await pause(20);
  const editor = new window.LabelStudio(one("#wr-editor"), {
    config: settings.config,
    interfaces: [],
    task: { id: 1, data: {} },
  });
  while (!(store = editor.store)) await pause(0);
}

/** Draw a task with these choices ticked, and those others marked as settled. */
export function show(task, ticked, settled) {
  store.resetState();
  store.assignTask({ id: 1, data: task.data });
  store.initializeStore({ annotations: [{ result: [] }] });
  ticked.forEach(toggle);
  for (const position of settled) boxes()[position].setAttribute("aria-disabled", "true");
  const note = one(".wr-note");
  Object.assign(note, { tabIndex: 0, lang: settings.language });
  note.toggleAttribute("data-whole", task.isNote);
  // Turning a phone, or a message above the note, would move the phrase.
  resizes.disconnect();
  resizes.observe(note);
}

export const shownOffer = () => one(".wr-offer")?.textContent;

export const ticked = () => choices().flatMap((choice, position) => (choice.sel ? [position] : []));

export function toggle(position) {
  // Label Studio redraws a box when it changes, and the focus would go with the old one.
  const focused = boxes().indexOf(document.activeElement);
  choices()[position].toggleSelected();
  boxes()[focused]?.focus({ preventScroll: true });
}

const lineHeight = (note) => parseFloat(getComputedStyle(note).lineHeight);

/** Put the phrase on its usual line near the choices, or higher if it is too long for that. */
function placePhrase() {
  const [note, phrase] = [one(".wr-note"), one(".wr-phrase")];
  if (!note || note.hasAttribute("data-whole")) return;
  const room = (side, px) => note.style.setProperty(`--wr-${side}`, `${Math.max(px, 0)}px`);
  const below = Math.max(LINES_BELOW * lineHeight(note), phrase.offsetHeight + 8);
  const top = Math.max(note.clientHeight - below, 4);
  // A phrase at either end of its note needs empty room there to reach that line.
  room("above", 0);
  room("above", top - phrase.offsetTop);
  room("below", below);
  note.scrollTop = phrase.offsetTop - top;
}

const resizes = new ResizeObserver(placePhrase);

export function scrollNote(key) {
  const note = one(".wr-note");
  if (!note) return;
  const [line, page] = [2 * lineHeight(note), 0.85 * note.clientHeight];
  const steps = { ArrowDown: line, ArrowUp: -line, PageDown: page, PageUp: -page };
  note.scrollTop += steps[key] ?? (key === "End" ? 1 : -1) * note.scrollHeight;
}

/** Tell whether the note's last line is in sight. */
export function isAtEnd() {
  const note = one(".wr-note");
  return note.scrollHeight - note.scrollTop - note.clientHeight < lineHeight(note);
}
