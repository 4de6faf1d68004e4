// Guards Label Studio's screen, which left alone can record an answer that the nurse did not give.
// It loads before Label Studio's own scripts, and stands between them and both the network and
// the keyboard.
"use strict";

(() => {
  const SEEN_MS = 200; // how long a phrase is on the screen before it takes keys
  const QUIET_MS = 400; // keys that follow an ignored key are part of the same lost answer
  const RETRY_MS = 1500;
  const SLOW_MS = 1500;
  const TIMEOUT_MS = 30000;

  const one = (selector) => document.querySelector(selector);
  const settings = JSON.parse(one("#wr-settings").textContent);
  const { words } = settings;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  let correcting = settings.correcting;
  let offer = null; // the phrase that the server sent last, until it has been answered
  let seenSince = null;
  let ignoredAt = -Infinity;
  let unsaved = false;
  let saving = Promise.resolve();

  // What the nurse is told

  function cover(message) {
    one("#wr-cover").hidden = !message;
    document.body.dataset.state = message ?? "labelling";
    if (message) one("#wr-cover p").textContent = words[message];
  }

  function tellOfWait() {
    if (one("#wr-cover").hidden) cover(unsaved ? "unsaved" : "loading");
  }

  function notice(message) {
    const known = Object.hasOwn(words, message);
    one("#wr-notice").hidden = !known;
    if (known) one("#wr-notice").textContent = words[message];
  }

  function hint(message) {
    one("#wr-hint").textContent = message ? words[message] : "";
  }

  function leave(url) {
    unsaved = false;
    offer = null;
    location.assign(url);
    return new Promise(() => {});
  }

  // The network

  const plainFetch = window.fetch.bind(window);

  /** Repeat a request until the server has dealt with it, so Label Studio never sees a failure. */
  async function insist(url, options, isSave) {
    const headers = new Headers(options.headers);
    headers.set("X-Wardrank-Seat", settings.seat);
    headers.set("X-Wardrank-Guideline", settings.guideline);
    if (correcting) headers.set("X-Wardrank-Correcting", correcting);
    for (;;) {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const slow = setTimeout(() => offer === null && tellOfWait(), SLOW_MS);
      const reply = await plainFetch(url, { ...options, headers, signal })
        .then(async (reply) => ({ status: reply.status, text: await reply.text() }))
        .catch(() => ({ status: 503 }));
      clearTimeout(slow);
      if (reply.status === 401 || reply.status === 403) {
        return leave(`${settings.signIn}?why=${unsaved ? "answer_unsaved" : "sign_in_ended"}`);
      }
      if (reply.status === 410) {
        await saving;
        return leave(correcting ? `${settings.label}?correct=${correcting}` : settings.label);
      }
      if (reply.status < 500) return reply;
      if (isSave || !unsaved) cover(isSave ? "unsaved" : "offline");
      await pause(RETRY_MS);
    }
  }

  const asResponse = ({ status, text }) =>
    new Response(text, { status, headers: { "Content-Type": "application/json" } });

  async function save(url, options) {
    offer = null;
    unsaved = true;
    const reply = await insist(url, options, true);
    if (reply.status !== 201 && reply.status !== 409) return leave(`${settings.label}?notice=invalid`);
    unsaved = false;
    const { why, answered } = JSON.parse(reply.text);
    notice(why);
    if (reply.status === 201) one("#wr-answered").textContent = answered;
    endCorrection();
    return asResponse({ status: 201, text: why ? '{"id": 1}' : reply.text });
  }

  async function nextTask(url, options) {
    offer = null;
    await saving;
    for (;;) {
      const reply = await insist(url, options, false);
      if (reply.status === 200) {
        offer = JSON.parse(reply.text).data.offer;
        cover(null);
        return asResponse(reply);
      }
      cover(reply.status === 404 ? JSON.parse(reply.text).why : "offline");
      await pause(RETRY_MS);
    }
  }

  window.fetch = async (resource, options = {}) => {
    const url = new URL(resource.url ?? resource, location.href);
    if (!url.pathname.startsWith("/studio/api/")) return new Response(null, { status: 404 });
    if (url.pathname.endsWith("/annotations")) return (saving = save(url, options));
    if (url.searchParams.get("id") === "next_task") return nextTask(url, options);
    const reply = await insist(url, options, false);
    if (offer) cover(null);
    return asResponse(reply);
  };

  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  function endCorrection() {
    correcting = null;
    one("#wr-correcting")?.remove();
    one("#wr-skip span").textContent = one("#wr-skip").dataset.usual;
  }

  // Whether she can see the phrase

  const boxes = () => [...document.querySelectorAll(".wr-choices input")];

  function isShown() {
    return (
      offer !== null &&
      one(".wr-offer")?.textContent === offer &&
      one("#wr-cover").hidden &&
      !document.hidden &&
      !one("#wr-guideline").matches(":popover-open") &&
      one(".wr-phrase").getClientRects().length > 0
    );
  }

  function isReady() {
    const now = performance.now();
    if (!isShown()) seenSince = null;
    else if (seenSince === null) {
      seenSince = now;
      one(".wr-phrase").scrollIntoView({ block: "center" });
    }
    const ready = seenSince !== null && now - seenSince >= SEEN_MS && now - ignoredAt >= QUIET_MS;
    document.body.toggleAttribute("data-ready", ready);
    return ready;
  }

  (function watch() {
    isReady();
    requestAnimationFrame(watch);
  })();

  /** Whether to act on a key or a click that is part of an answer. */
  function admit() {
    if (isReady()) {
      hint(null);
      return true;
    }
    ignoredAt = performance.now();
    hint(one("#wr-cover").hidden ? "early" : null);
    isReady();
    return false;
  }

  // Answering

  let ourClick = false;
  let tabbed = false; // Enter saves, unless she has just moved to a link or a button with Tab

  function press(element) {
    ourClick = true;
    element.click();
    ourClick = false;
  }

  /** Tick or untick a choice. The last is "none of these", which excludes the others. */
  function toggle(index) {
    const none = boxes().length - 1;
    // Label Studio redraws a box when it changes, so each is looked up afresh.
    for (let other = 0; other <= none; other++) {
      const excluded = other !== index && (index === none || other === none);
      if (excluded && boxes()[other].checked) press(boxes()[other]);
    }
    press(boxes()[index]);
  }

  function send(button) {
    const sent = offer;
    const before = saving;
    offer = null;
    isReady();
    press(one(button));
    // Label Studio drops a press while it is busy. Then the phrase is still hers to answer.
    setTimeout(() => saving === before && (offer = sent), 2000);
  }

  function submit() {
    if (!admit()) return;
    if (boxes().some((box) => box.checked)) send('[data-testid="bottombar-submit-button"]');
    else hint("untouched");
  }

  function skip() {
    if (admit()) send('[data-testid="bottombar-skip-button"]');
  }

  async function correctPrevious() {
    offer = null;
    // An answer that was given a moment ago may not have left Label Studio yet.
    await pause(SEEN_MS);
    await saving;
    leave(`${settings.label}?correct=previous`);
  }

  function onKey(event) {
    // No key reaches Label Studio, whose shortcuts step back to earlier tasks and delete answers.
    event.stopImmediatePropagation();
    if (event.type !== "keydown" || event.ctrlKey || event.metaKey || event.altKey) return;
    const control = event.target.closest?.("a, button, input");
    const ours = control && !control.closest(".app-wrapper");
    const guideline = one("#wr-guideline").matches(":popover-open");
    if (guideline || (ours && event.key === "Enter" && tabbed)) return;
    if (event.key === "Tab") tabbed = true;

    let act;
    if (/^\d$/.test(event.key)) {
      const index = (event.key === "0" ? boxes().length : Number(event.key)) - 1;
      act = () => admit() && (event.key === "0" || index < boxes().length - 1) && toggle(index);
    } else {
      act = { enter: submit, s: skip, backspace: correctPrevious }[event.key.toLowerCase()];
    }
    if (!act) return;
    event.preventDefault();
    tabbed = false;
    if (!event.repeat) act();
  }

  function onClick(event) {
    // Label Studio would load our links into its own page.
    if (event.target.closest?.("a")) return event.stopImmediatePropagation();
    const label = event.target.closest?.(".wr-choices label");
    if (ourClick || !label) return;
    event.stopImmediatePropagation();
    event.preventDefault();
    if (admit()) toggle(boxes().indexOf(label.querySelector("input")));
  }

  for (const type of ["keydown", "keyup", "keypress"]) window.addEventListener(type, onKey, true);
  window.addEventListener("click", onClick, true);
  window.addEventListener("pointerdown", () => (tabbed = false), true);
  one("#wr-save").addEventListener("click", submit);
  one("#wr-skip").addEventListener("click", skip);
  one("#wr-previous").addEventListener("click", correctPrevious);

  // Label Studio rewrites the address and the title, and would lose the seat on a reload.
  history.replaceState(null, "", `${location.pathname}?labeling=1&seat=${settings.seat}`);
  history.pushState = history.replaceState = () => {};
  Object.defineProperty(document, "title", { value: document.title, writable: true });

  // Its service worker only caches media, and the gateway does not serve it.
  delete Navigator.prototype.serviceWorker;

  notice(settings.notice);
  if (settings.guidelineChanged) one("#wr-guideline").showPopover();
})();
