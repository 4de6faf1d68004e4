// The screen's requests, and its address, which keeps her place for a reload.

import { cover, isCovered, noticed, one, pause, settings } from "./page.js";

export const RETRY_MS = 1500;
const SLOW_MS = 1500;
const TIMEOUT_MS = 30000;

const asked = new URLSearchParams(location.search);
const here = `${location.pathname}?seat=${settings.seat}`;

/** The offer that she is correcting, and the page of My answers from which she came to it. */
export const place = { correct: asked.get("correct"), back: asked.get("back") };

let unsaved = 0; // answers, skips and remarks that the server does not have yet
let turns = Promise.resolve();

function address(page, query) {
  const url = new URL(page, location.href);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url;
}

export function setPlace(changes) {
  Object.assign(place, changes);
  History.prototype.replaceState.call(history, null, "", address(here, place));
}

/** Go to another page. Nothing that waits for its turn is done any more. */
export function leave(page, query) {
  unsaved = 0;
  location.replace(address(page, query));
  return new Promise(() => {});
}

/** Do this after all that was asked for earlier, so that requests arrive in the order of her presses. */
export function inTurn(work) {
  return (turns = turns.then(work).catch((error) => {
    reportError(error);
    return pause(RETRY_MS).then(() => leave(settings.label, { ...place, notice: unsaved && "invalid" }));
  }));
}

/** Post something of hers in its turn, and hand the reply to `then`. Until that, the page is not left. */
export function save(path, body, then) {
  unsaved++;
  return inTurn(async () => {
    const reply = await post(path, body);
    unsaved--;
    await then(reply);
  });
}

/** Repeat a request until the server has dealt with it. Give the reply's fields and its status. */
export async function post(path, body = {}) {
  const headers = {
    "Content-Type": "application/json",
    "X-Wardrank-Seat": settings.seat,
    "X-Wardrank-Guideline": settings.guideline,
  };
  for (;;) {
    const slow = setTimeout(() => isCovered() || cover(unsaved ? "unsaved" : "loading"), SLOW_MS);
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const options = { method: "POST", headers, body: JSON.stringify(body), signal, keepalive: true };
    const reply = await fetch(`/studio/api/${path}`, options)
      .then(async (reply) => ({ ...(await reply.json()), status: reply.status }))
      .catch(() => ({ status: 503 }));
    clearTimeout(slow);
    if (reply.why === "ended") return leave(here, { notice: unsaved && "unsaved" });
    if (reply.status === 401 || reply.status === 403) {
      return leave(settings.signIn, { ...place, why: unsaved ? "answer_unsaved" : "sign_in_ended" });
    }
    if (reply.status === 410) return leave(settings.label, { ...place, notice: noticed });
    if (reply.status < 500) return reply;
    cover(unsaved ? "unsaved" : "offline");
    await pause(RETRY_MS);
  }
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

// A change of language waits for an answer that is on its way, and comes back to a correction.
one(".wr-languages").addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  form.elements.back.value = location.pathname + location.search;
  if (!unsaved) return;
  event.preventDefault();
  do await pause(20);
  while (unsaved);
  form.requestSubmit(submitter);
});
