// What the screen's scripts share, and what the screen tells the nurse around the editor.

export const one = (selector) => document.querySelector(selector);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const settings = JSON.parse(one("#wr-settings").textContent);
const { words } = settings;

export let noticed = null;
let practising = false;

/** Put a message in the editor's place, or with null show the editor. */
export function cover(message) {
  one("#wr-cover").hidden = !message;
  if (message) one("#wr-cover p").textContent = words[message];
}

export const isCovered = () => !one("#wr-cover").hidden;

/** Say what became of an answer. It stays until the next one. */
export function notice(message) {
  noticed = Object.hasOwn(words, message) ? message : null;
  one("#wr-notice").hidden = !noticed;
  if (noticed) one("#wr-notice").textContent = words[message];
}

/** Say why a press did nothing. Where a hint fades, the same one again starts afresh. */
export function hint(message) {
  one("#wr-hint").textContent = message ? words[message] : "";
  if (message) one("#wr-hint").getAnimations().forEach((fading) => (fading.currentTime = 0));
}

/** Make the tags that show an answer. Null is a skip. */
function tags(ticks) {
  const ticked = settings.topics.filter(({ key }) => ticks?.includes(key));
  const tag = (properties) => Object.assign(document.createElement("span"), properties);
  return ticked.length
    ? ticked.map(({ label }) => tag({ className: "wr-tag", lang: settings.language, textContent: label }))
    : [tag({ className: "wr-tag wr-none", textContent: ticks ? words.none : words.skipped })];
}

/** Show her count, how far her share has come, and her last answer. */
export function showProgress({ answered, practice, share, last }) {
  one("#wr-count span").textContent = practice ? words.practice : words.answered;
  one("#wr-answered").textContent = practice ?? answered;
  if (practising && !practice && !noticed) notice("practice_over");
  practising = Boolean(practice);

  one("#wr-share").hidden = !share;
  if (share) {
    Object.assign(one("#wr-share progress"), { max: share.total, value: share.done });
    one("#wr-share span").textContent = words[`share_of_${share.of}`];
    one("#wr-share strong").textContent = `${share.done}/${share.total}`;
  }
  one("#wr-last").hidden = !last;
  if (last) {
    one("#wr-last span").replaceChildren(...tags(last.ticks));
    one("#wr-last i").textContent = last.text;
  }
}

/** Say that she is correcting the answer `was`, or with undefined that she is not. */
export function showCorrecting(was) {
  one("#wr-correcting").hidden = was === undefined;
  one("#wr-correcting span").replaceChildren(...(was === undefined ? [] : tags(was)));
  one("#wr-skip span").textContent = was === undefined ? words.skip : words.keep;
}
