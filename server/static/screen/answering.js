// What is on the screen, and what each of her actions does to it.
// An action is taken only on a phrase that she has had time to see, and one that is not says why.

import * as clock from "./clock.js";
import * as editor from "./editor.js";
import { RETRY_MS, inTurn, leave, place, post, save, setPlace } from "./gateway.js";
import { cover, hint, isCovered, notice, noticed, one, settings, showCorrecting, showProgress } from "./page.js";

const SEEN_MS = 200; // how long a phrase is on the screen before it takes keys
const QUIET_MS = 400; // keys that follow an ignored key are part of the same lost answer
const REFUSED_MS = 1000; // and those that follow a refused Backspace were meant for another phrase
const TWICE_MS = { key: 400, click: 500 }; // a second press this soon is half of a double one

const KEYS = settings.topics.map(({ key }) => key);
export const NONE = KEYS.length;
const positions = (keys) => KEYS.flatMap((key, position) => (keys.includes(key) ? [position] : []));
const tickedKeys = () => editor.ticked().flatMap((position) => KEYS[position] ?? []);

let task = null; // what is on the screen, until she has answered it
let moves = 0; // saves and presses of Backspace that wait for the server
let poll;
let seenSince = null;
let quietUntil = 0;
let quietBecause = null; // the hint for a press that comes before then
let twiceUntil = 0;
let lastPress = null; // a key's code, or "click"
let finalPress = null; // the one that saved, skipped or closed the guideline
let hasSeenEnd = false;
let isChecking = false; // whether the latest new work was a whole note

// Whether she can see the phrase

export const isReading = () => one("#wr-guideline").matches(":popover-open");

const isShown = () =>
  task !== null && editor.shownOffer() === task.data.offer && !isCovered() && !document.hidden && !isReading();

function isReady() {
  const now = performance.now();
  seenSince = isShown() && !moves ? (seenSince ?? now) : null;
  const ready = seenSince !== null && now >= Math.max(seenSince + SEEN_MS, quietUntil, twiceUntil);
  document.body.toggleAttribute("data-ready", ready);
  return ready;
}

function watch() {
  requestAnimationFrame(watch);
  clock.onFrame(isShown());
  if (isReady() && !hasSeenEnd) hasSeenEnd = editor.isAtEnd();
}

function holdFor(ms, why) {
  quietBecause = why;
  quietUntil = Math.max(quietUntil, performance.now() + ms);
  isReady();
}

/** Decide whether to act on a key or a click that is part of an answer. */
function admit() {
  const [ready, now] = [isReady(), performance.now()];
  const isTwice = now < twiceUntil && [finalPress, "Enter"].includes(lastPress);
  const why = isTwice ? "twice" : (now < quietUntil && quietBecause) || "early";
  hint(ready || isCovered() ? null : why);
  if (!ready) holdFor(QUIET_MS, isTwice ? null : why);
  return ready;
}

export function notePress(press) {
  lastPress = press;
}

/** Keep the second half of a double press from what the first one brings up. */
export function guardAgainstTwice() {
  finalPress = lastPress;
  twiceUntil = performance.now() + TWICE_MS[lastPress === "click" ? "click" : "key"];
  isReady();
}

// Her unsent ticks. This tab keeps them by their offer's key, and with no text.

const unsentKey = ({ data }) => `wardrank-unsent-${data.offer}`;

function keepUnsent() {
  if (!task || editor.shownOffer() !== task.data.offer) return;
  const unsent = { was: task.was, ticks: tickedKeys(), seconds: clock.seconds() };
  sessionStorage.setItem(unsentKey(task), JSON.stringify(unsent));
}

/** Give them, unless an answer from another tab has overtaken them. */
function unsentFor(shown) {
  const unsent = JSON.parse(sessionStorage.getItem(unsentKey(shown)));
  return JSON.stringify(unsent?.was) === JSON.stringify(shown.was) ? unsent : null;
}

addEventListener("pagehide", keepUnsent);

// Moving from one phrase to another

function show(next) {
  if (next.isOpen) setPlace({ correct: null, back: null });
  if (noticed === "too_late") notice(null);
  if (next.isOpen) announce(next.isNote);
  cover(null);
  showCorrecting(place.correct ? next.was : undefined);
  const [unsent, was] = [unsentFor(next), next.was ?? []];
  const isSettled = (key) => next.settled.includes(key);
  const ticked = positions([...was.filter(isSettled), ...(unsent?.ticks ?? was).filter((key) => !isSettled(key))]);
  const saidNone = next.was?.length === 0 && !ticked.length && !next.settled.length;
  editor.show(next, saidNone ? [NONE] : ticked, positions(next.settled));
  showUnsure(next.unsure);
  clock.start(unsent?.seconds ?? 0, next.isNote);
  [task, seenSince, hasSeenEnd] = [next, null, !next.isNote];
}

/** Tell her when whole notes begin, since nothing is highlighted in them. */
function announce(isNote) {
  if (isNote && !isChecking && !noticed) notice("whole_notes");
  isChecking = isNote;
}

/** Open the answer that she is correcting, or else what waits for her. */
async function open() {
  keepUnsent();
  task = null;
  const reply = await post("next", { correct: place.correct });
  if (reply.status === 200) return show(reply);
  if (place.correct) {
    refuse(reply.why);
    setPlace({ correct: null, back: null });
    return open();
  }
  showCorrecting();
  showUnsure(null);
  cover(reply.why ?? "offline");
  clearTimeout(poll);
  poll = setTimeout(() => task || moves || move(inTurn(open)), RETRY_MS);
}

function refuse(why) {
  // The cover says that a study is closed, and stops saying so by itself.
  notice(why === "closed" ? null : why);
  holdFor(REFUSED_MS, "not_correcting");
}

function move(turn) {
  moves++;
  isReady();
  turn.then(() => moves--);
}

/** Go back to where she came from, unless there is something to tell her first. */
async function goOn(next) {
  if (place.back && !noticed) await leave(`${settings.answers}#${place.correct}`, { page: place.back });
  setPlace({ correct: null, back: null });
  // Otherwise she has pressed Backspace meanwhile.
  if (moves === 1) await (next ? show(next) : open());
}

/** Take the task off the screen's hands, so that no further press can reach it. */
function finish() {
  const finished = task;
  sendRemark();
  keepUnsent();
  task = null;
  guardAgainstTwice();
  return finished;
}

function send(verb, body) {
  const sent = finish();
  const turn = save(`offers/${sent.data.offer}/${verb}`, body, async (reply) => {
    if (reply.status !== 201 && reply.status !== 409) await leave(settings.label, { ...place, notice: "invalid" });
    notice(reply.why);
    if (reply.status === 201) {
      sessionStorage.removeItem(unsentKey(sent));
      showProgress(reply);
    }
    await goOn(reply.next);
  });
  move(turn);
}

export function start() {
  notice(settings.notice);
  showProgress(settings.progress);
  setPlace({});
  move(inTurn(() => editor.load().then(open)));
  watch();
}

// Answering

const openTicks = () => editor.ticked().filter((position) => !task.settled.includes(KEYS[position]));

/** Tick or untick a topic. "None of these" always saves, and with `andSave` so does a topic. */
export function choose(position, andSave) {
  if (!admit()) return;
  if (position === undefined || task.settled.includes(KEYS[position])) {
    // An Enter typed in the same breath would save something else than she meant.
    holdFor(QUIET_MS, position === undefined ? "no_such_key" : "settled");
    return hint(quietBecause);
  }
  const saves = andSave || position === NONE;
  for (const other of openTicks()) {
    if (other !== position && (position === NONE || other === NONE)) editor.toggle(other);
  }
  if (!saves || !openTicks().includes(position)) editor.toggle(position);
  editor.boxes()[position].closest("label").scrollIntoView({ block: "nearest" });
  if (saves) answer();
}

export function submit() {
  if (admit()) answer();
}

function answer() {
  if (!openTicks().length) return hint(task.settled.length ? "untouched_new" : "untouched");
  if (!hasSeenEnd && task.isOpen) {
    hasSeenEnd = true;
    guardAgainstTwice();
    return hint("goes_on");
  }
  send("answer", { ticks: tickedKeys(), was: task.was, seconds: clock.seconds() });
}

/** Skip, or leave the answer that she is correcting as it was. */
export function skip() {
  if (!admit()) return;
  if (!place.correct) return send("skip", {});
  sessionStorage.removeItem(unsentKey(finish()));
  notice(null);
  move(inTurn(() => goOn()));
}

/** Go one answer further back. */
export function stepBack() {
  sendRemark();
  hint(null);
  const step = async () => {
    const { offer, why } = await post("earlier", { correct: place.correct });
    if (offer) setPlace({ correct: offer });
    if (offer || why === "closed" || !task) await open();
    else cover(null);
    if (!offer) refuse(why);
    else if (place.correct) notice(null);
  };
  move(inTurn(step));
}

// Her mark that she is unsure, and her words to the lead

const remark = one("#wr-remark input");

function showUnsure(words) {
  one("#wr-remark").hidden = words === null;
  one("#wr-unsure").setAttribute("aria-pressed", words !== null);
  remark.value = words ?? "";
}

function sendUnsure(words) {
  task.unsure = words;
  save(`offers/${task.data.offer}/unsure`, { words }, ({ status }) => {
    if (status !== 200) notice("unsure_unsaved");
    if (task) cover(null);
  });
}

export function toggleUnsure() {
  if (!admit()) return;
  sendUnsure(task.unsure === null ? "" : null);
  showUnsure(task.unsure);
  remark.focus();
}

export function sendRemark() {
  if (task && task.unsure !== null && task.unsure !== remark.value) sendUnsure(remark.value);
}

/** Tell the server that she has read the guideline. No later answer overtakes that. */
export function noteAsRead() {
  inTurn(() => post("guideline").then(() => task && cover(null)));
}
