// Taking and leaving offered words. The next offer is on the page already, so a key never waits:
// choices go to the server in order, and its better offers replace those that she has not reached.
"use strict";

(() => {
  const byId = (id, page = document) => page.getElementById(id);
  const texts = () => byId("offers").dataset;
  const offers = (page = document) => [...page.querySelectorAll("#wr-offers > form")];
  const wordOf = (form) => form.elements.word.value;
  const decided = [];
  const unsent = [];
  let changedAt = 0;
  let loading = false;

  function say(text) {
    byId("wr-offer-status").textContent = text;
    byId("wr-undo").hidden = !decided.length;
  }

  /** Keep the offer that she is reading, and whatever she has typed. */
  function merge(page) {
    const [current, ...later] = offers();
    const taken = new Set([current, ...decided].filter(Boolean).map(wordOf));
    for (const form of later) form.remove();
    byId("wr-offers").append(...offers(page).filter((form) => !taken.has(wordOf(form))));
    byId("wr-offers-note").replaceWith(byId("wr-offers-note", page));
    const words = byId("words");
    if (!("typed" in words.dataset) && !words.contains(document.activeElement)) words.replaceWith(byId("words", page));
  }

  async function ask(address, options) {
    const reply = await fetch(address, options);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (reply.ok && byId("wr-offers", page)) return page;
    throw new Error(byId("wr-cause", page)?.textContent ?? texts().signedOut);
  }

  const cause = (error) => (error instanceof TypeError ? texts().noAnswer : error.message.trim());

  async function sendAll() {
    while (unsent.length) {
      const { form, body } = unsent[0];
      try {
        const page = await ask(form.getAttribute("action"), { method: "POST", body });
        unsent.shift();
        if (!unsent.length) merge(page);
      } catch (error) {
        // What was not saved comes back, to be decided again.
        for (const lost of unsent.splice(0).reverse()) {
          if (decided.includes(lost.form)) decided.splice(decided.indexOf(lost.form), 1);
          byId("wr-offers").prepend(lost.form);
        }
        say(`${texts().notSaved} ${cause(error)}`);
      }
    }
    load();
  }

  function decide(choice) {
    const form = choice === "undo" ? decided.pop() : offers()[0];
    if (!form) return;
    const hadFocus = byId("offers").contains(document.activeElement);
    const body = new FormData(form);
    body.set("choice", choice);
    // The same word can be decided again after an undo, which is no repeat.
    body.set("form_key", crypto.getRandomValues(new Uint32Array(4)).join("-"));
    if (choice === "undo") byId("wr-offers").prepend(form);
    else decided.push(byId("wr-offers").removeChild(form));
    changedAt = performance.now();
    const next = offers()[0];
    say(`${texts()[choice]}: ${wordOf(form)}`);
    if (hadFocus) (next?.querySelector(`[value=${choice}]`) ?? next?.querySelector("button") ?? byId("wr-undo")).focus({ preventScroll: true });
    if (unsent.push({ form, body }) === 1) sendAll();
  }

  /** The first offers wait for the notes to be read, and the rest of the page does not. */
  async function load() {
    const link = byId("wr-read-notes");
    if (!link || loading) return;
    loading = true;
    try {
      const page = await ask(link.href);
      if (link.isConnected && !unsent.length) merge(page);
    } catch (error) {
      say(cause(error));
      return;
    } finally {
      loading = false;
    }
    if (!link.isConnected) load();
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("#offers button");
    if (!button) return;
    event.preventDefault();
    // The second half of a double click or tap would land on an offer that she has not read.
    if (!event.detail || performance.now() - changedAt > 300) decide(button.value);
  });

  document.addEventListener("keydown", (event) => {
    const buttons = [...document.querySelectorAll("#offers [aria-keyshortcuts]")];
    const choice = buttons.find((button) => button.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())?.value;
    const busy = event.repeat || event.ctrlKey || event.metaKey || event.altKey;
    if (choice && !busy && !event.target.matches("input, textarea, select")) decide(choice);
  });

  addEventListener("beforeunload", (event) => unsent.length && event.preventDefault());
  // pages.js replaces the body when another of the page's forms is sent.
  new MutationObserver(() => {
    decided.length = 0;
    load();
  }).observe(document.documentElement, { childList: true });
  load();
})();
