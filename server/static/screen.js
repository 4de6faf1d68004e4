// Guards Label Studio's screen, which left alone can record an answer that the nurse did not give.
// It loads before Label Studio's own scripts, and stands between them and both the network and
// the keyboard.
"use strict";

(() => {
  const SEEN_MS = 200; // how long a phrase is on the screen before it takes keys
  const QUIET_MS = 400; // keys that follow an ignored key are part of the same lost answer
  const AWAY_MS = 60000; // this long with no key, touch or movement, and she was not there
  const RETRY_MS = 1500;
  const SLOW_MS = 1500;
  const TIMEOUT_MS = 30000;
  const SUBMIT = '[data-testid="bottombar-submit-button"]';
  const SKIP = '[data-testid="bottombar-skip-button"]';

  const one = (selector) => document.querySelector(selector);
  const settings = JSON.parse(one("#wr-settings").textContent);
  const { words } = settings;
  const guideline = one("#wr-guideline");
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  let practising = settings.practising;
  let correcting = null; // the earlier phrase that she has asked for
  let served = null; // the phrase that the server sent last
  let offer = null; // the same, until it has been answered
  let noticed = null;
  let seenSince = null;
  let ignoredAt = -Infinity;
  let sending = false; // from her Enter until Label Studio hands the answer over
  let unsaved = false; // from then until the server has it
  let saving = Promise.resolve();
  let stepsBack = 0; // presses of Backspace that wait for the server
  let stepping = Promise.resolve();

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
    noticed = Object.hasOwn(words, message) ? message : null;
    one("#wr-notice").hidden = !noticed;
    if (noticed) one("#wr-notice").textContent = words[message];
  }

  function hint(message) {
    one("#wr-hint").textContent = message ? words[message] : "";
  }

  function count({ answered, practice }) {
    one("#wr-count span").textContent = practice ? words.practice : words.answered;
    one("#wr-answered").textContent = practice ?? answered;
    if (practising && !practice && !noticed) notice("practice_over");
    practising = Boolean(practice);
  }

  /** Begin to correct an earlier answer, or with null end it. The address keeps it for a reload. */
  function correct(correction) {
    correcting = correction?.offer ?? null;
    const tag = (textContent) =>
      Object.assign(document.createElement("span"), { className: "wr-tag", textContent });
    one("#wr-correcting").hidden = !correcting;
    one("#wr-correcting span").replaceChildren(...(correction?.was ?? []).map(tag));
    one("#wr-skip span").textContent = correcting ? words.keep : words.skip;
    History.prototype.replaceState.call(history, null, "", address(here));
  }

  const here = `${location.pathname}?labeling=1&seat=${settings.seat}`;

  function address(page, query = {}) {
    const url = new URL(page, location.href);
    for (const [name, value] of Object.entries({ correct: correcting, ...query })) {
      if (value) url.searchParams.set(name, value);
    }
    return url;
  }

  function leave(page, query) {
    unsaved = false;
    offer = null;
    location.replace(address(page, query));
    return new Promise(() => {});
  }

  // Her time on the phrase

  let spentMs = 0; // up to her last sign of life
  let stillMs = 0; // since then
  let lastFrame = null;

  function clock(now) {
    if (lastFrame !== null && isShown() && document.hasFocus()) stillMs += now - lastFrame;
    lastFrame = now;
  }

  function stir() {
    if (stillMs <= AWAY_MS) spentMs += stillMs;
    stillMs = 0;
  }

  // These come before the listeners that keep keys and clicks from going further.
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel", "click"]) {
    window.addEventListener(type, stir, { capture: true, passive: true });
  }
  // A hidden page draws no frames.
  document.addEventListener("visibilitychange", () => (lastFrame = null));

  // The network

  const plainFetch = window.fetch.bind(window);

  /** Repeat a request until the server has dealt with it, so Label Studio never sees a failure. */
  async function insist(url, options, isSave) {
    const headers = new Headers(options.headers);
    headers.set("X-Wardrank-Seat", settings.seat);
    headers.set("X-Wardrank-Guideline", settings.guideline);
    if (correcting) headers.set("X-Wardrank-Correcting", correcting);
    if (isSave) headers.set("X-Wardrank-Seconds", (spentMs / 1000).toFixed(1));
    for (;;) {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const slow = setTimeout(() => (offer === null || stepsBack) && tellOfWait(), SLOW_MS);
      const reply = await plainFetch(url, { ...options, headers, signal })
        .then(async (reply) => ({ status: reply.status, text: await reply.text() }))
        .catch(() => ({ status: 503 }));
      clearTimeout(slow);
      if (reply.status === 403 && reply.text.includes('"ended"')) {
        return leave(here, { notice: unsaved && "unsaved" });
      }
      if (reply.status === 401 || reply.status === 403) {
        return leave(settings.signIn, { why: unsaved ? "answer_unsaved" : "sign_in_ended" });
      }
      if (reply.status === 410) {
        if (!isSave) await saving;
        return leave(settings.label, { notice: isSave ? "invalid" : noticed });
      }
      if (reply.status < 500) return reply;
      if (isSave || !unsaved) cover(isSave ? "unsaved" : "offline");
      await pause(RETRY_MS);
    }
  }

  async function ask(url, options = {}) {
    const reply = await insist(url, options, false);
    if (offer) cover(null);
    return reply;
  }

  const asResponse = ({ status, text }) =>
    new Response(text, { status, headers: { "Content-Type": "application/json" } });
  const asSaved = () => asResponse({ status: 201, text: '{"id": 1}' });

  /** Whether she has asked for an earlier phrase than the one that Label Studio holds. */
  const isSetAside = () => correcting !== null && correcting !== served;

  async function save(url, options) {
    offer = null;
    sending = false;
    // Label Studio asks for another phrase only after a skip. This one is ours, and is not stored.
    if (isSetAside() && JSON.parse(options.body).was_cancelled) return asSaved();
    unsaved = true;
    const reply = await insist(url, options, true);
    if (reply.status !== 201 && reply.status !== 409) return leave(settings.label, { notice: "invalid" });
    unsaved = false;
    const result = JSON.parse(reply.text);
    notice(result.why);
    if (reply.status === 201) count(result);
    if (!isSetAside()) correct(null);
    return asSaved();
  }

  async function nextTask(url, options) {
    offer = null;
    await saving;
    for (;;) {
      const wanted = correcting;
      const reply = await insist(url, options, false);
      if (wanted !== correcting) continue;
      const body = reply.status === 200 || reply.status === 404 ? JSON.parse(reply.text) : {};
      if (correcting && (body.data || body.why) && body.data?.offer !== correcting) {
        correct(null);
        notice("gone");
      }
      if (body.data) {
        offer = served = body.data.offer;
        spentMs = stillMs = 0;
        if (noticed === "too_late") notice(null);
        cover(null);
        return asResponse(reply);
      }
      cover(body.why ?? "offline");
      await pause(RETRY_MS);
    }
  }

  window.fetch = async (resource, options = {}) => {
    const url = new URL(resource.url ?? resource, location.href);
    if (!url.pathname.startsWith("/studio/api/")) return new Response(null, { status: 404 });
    if (url.pathname.endsWith("/annotations")) return (saving = save(url, options));
    if (url.searchParams.get("id") === "next_task") return nextTask(url, options);
    return asResponse(await ask(url, options));
  };

  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  // A change of language waits for an answer that is on its way, and comes back to a correction.
  one(".wr-languages").addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    form.elements.back.value = location.pathname + location.search;
    if (!sending && !unsaved) return;
    event.preventDefault();
    do await pause(20);
    while (sending || unsaved);
    form.requestSubmit(submitter);
  });

  // The guideline, which counts as read when she closes it

  const isReading = () => guideline.matches(":popover-open");

  guideline.addEventListener("toggle", ({ newState }) => {
    if (newState === "open" || !guideline.dataset.unread) return;
    delete guideline.dataset.unread;
    guideline.querySelector(".wr-notice").remove();
    guideline.popover = "auto";
    ask("/studio/api/guideline", { method: "POST", keepalive: true });
  });

  function onGuidelineKey(event) {
    const [text, close] = guideline.children;
    if (event.key === "Escape") return guideline.hidePopover();
    if (event.key === "Tab") {
      event.preventDefault();
      (document.activeElement === close ? text : close).focus();
    } else if (document.activeElement !== close || /^(Arrow|Page|Home|End)/.test(event.key)) {
      text.focus();
    }
  }

  // Whether she can see the phrase

  const boxes = () => [...document.querySelectorAll(".wr-choices input")];

  function isShown() {
    return (
      offer !== null &&
      one(".wr-offer")?.textContent === offer &&
      one("#wr-cover").hidden &&
      !document.hidden &&
      !isReading() &&
      one(".wr-phrase").getClientRects().length > 0
    );
  }

  /** Bring the phrase to the middle of its note, or to the top if it is too long for that. */
  function centre() {
    const [note, phrase] = [one(".wr-note"), one(".wr-phrase")];
    if (!note || !phrase) return;
    const { top, height } = phrase.getBoundingClientRect();
    const above = Math.max((note.clientHeight - height) / 2, 4);
    note.scrollTop += top - note.getBoundingClientRect().top - above;
  }

  // Turning a phone, or a message above the note, would leave the phrase out of sight.
  const resizes = new ResizeObserver(centre);

  function isSeen() {
    if (!isShown()) seenSince = null;
    else if (seenSince === null) {
      seenSince = performance.now();
      one(".wr-note").tabIndex = 0; // so that keys can scroll it
      for (const part of [one(".wr-note"), ...boxes().slice(0, -1).map((box) => box.closest("label"))]) {
        part.lang = settings.language;
      }
      resizes.disconnect();
      resizes.observe(one(".wr-note"));
    }
    return seenSince !== null && performance.now() - seenSince >= SEEN_MS;
  }

  function isReady() {
    const quiet = performance.now() - ignoredAt >= QUIET_MS;
    const ready = isSeen() && quiet && !stepsBack && !isSetAside();
    document.body.toggleAttribute("data-ready", ready);
    return ready;
  }

  function watch() {
    requestAnimationFrame(watch);
    clock(performance.now());
    if (isSetAside() && !stepsBack && isSeen()) send(SKIP);
    isReady();
  }

  /** Whether to act on a key or a click that is part of an answer. */
  function admit() {
    if (isReady()) {
      hint(null);
      return true;
    }
    ignoredAt = performance.now();
    hint(one("#wr-cover").hidden && !isReading() ? "early" : null);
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
    const focused = boxes().indexOf(document.activeElement);
    // Label Studio redraws a box when it changes, so each is looked up afresh.
    for (let other = 0; other <= none; other++) {
      const excluded = other !== index && (index === none || other === none);
      if (excluded && boxes()[other].checked) press(boxes()[other]);
    }
    press(boxes()[index]);
    boxes()[focused]?.focus({ preventScroll: true });
    boxes()[index].closest("label").scrollIntoView({ block: "nearest" });
  }

  function send(button) {
    const sent = offer;
    const before = saving;
    offer = null;
    sending = true;
    isReady();
    press(one(button));
    // Label Studio drops a press while it is busy. Then the phrase is still hers to answer.
    setTimeout(() => saving === before && ([offer, sending] = [sent, false]), 2000);
  }

  function submit() {
    if (!admit()) return;
    if (boxes().some((box) => box.checked)) send(SUBMIT);
    else hint("untouched");
  }

  function skip() {
    if (admit()) send(SKIP);
  }

  /** Each press goes one answer further back. */
  function correctPrevious() {
    if (isReading()) return;
    stepsBack++;
    hint(null);
    isReady();
    stepping = stepping
      .then(async () => {
        while (sending || unsaved) await pause(20);
        const { correction, why } = JSON.parse((await ask("/studio/api/earlier")).text);
        notice(why);
        if (correction) correct(correction);
      })
      .catch(reportError)
      .finally(() => stepsBack--);
  }

  function onKey(event) {
    // No key reaches Label Studio, whose shortcuts step back to earlier tasks and delete answers.
    event.stopImmediatePropagation();
    if (event.type !== "keydown" || event.ctrlKey || event.metaKey || event.altKey) return;
    document.documentElement.dataset.keyboard = "";
    if (isReading()) return onGuidelineKey(event);
    const control = event.target.closest?.("a, button, input");
    const ours = control && !control.closest(".app-wrapper");
    if (ours && event.key === "Enter" && tabbed) return;
    if (event.key === "Tab") tabbed = true;

    let act;
    if (/^\d$/.test(event.key)) {
      const index = (event.key === "0" ? boxes().length : Number(event.key)) - 1;
      act = () => admit() && (event.key === "0" || index < boxes().length - 1) && toggle(index);
    } else if (event.key === " " && boxes().includes(control)) {
      act = () => admit() && toggle(boxes().indexOf(control));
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
    if (!admit()) return;
    const index = boxes().indexOf(label.querySelector("input"));
    // A box takes no click of ours while it is being clicked, as a screen reader does it.
    if (event.target.matches("input")) setTimeout(toggle, 0, index);
    else toggle(index);
  }

  for (const type of ["keydown", "keyup", "keypress"]) window.addEventListener(type, onKey, true);
  window.addEventListener("click", onClick, true);
  window.addEventListener("pointerdown", () => (tabbed = false), true);
  one("#wr-save").addEventListener("click", submit);
  // The second half of a double click would skip the next phrase too.
  one("#wr-skip").addEventListener("click", ({ detail }) => detail < 2 && skip());
  one("#wr-previous").addEventListener("click", correctPrevious);

  // Tab goes from the choices on to Save.
  addEventListener("DOMContentLoaded", () => one(".app-wrapper").after(one(".wr-footer")));

  // Label Studio rewrites the address and the title, and would lose the seat on a reload.
  history.pushState = history.replaceState = () => {};
  Object.defineProperty(document, "title", { value: document.title, writable: true });

  // Its service worker only caches media, and the gateway does not serve it.
  delete Navigator.prototype.serviceWorker;

  notice(settings.notice);
  correct(settings.correction);
  if (guideline.dataset.unread) guideline.showPopover();
  watch();
})();
