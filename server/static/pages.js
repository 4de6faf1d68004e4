// What the ordinary pages gain from a script. They work without it.
"use strict";

(() => {
  const said = document.currentScript.dataset;
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");
  // A field called "action" or "id" hides the form's own property.
  const nameOf = (form) => form.getAttribute("id") ?? form.getAttribute("action");
  const isBox = (field) => ["checkbox", "radio"].includes(field.type);
  const typedForms = () => [...document.querySelectorAll("main form[data-typed]")];
  const shownSecret = () => document.querySelector(".wr-secret");
  let drawnAt = new Date();

  // The server says the times of events in this zone.
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  document.cookie = `wardrank-zone=${timeZone}; path=/; max-age=34560000; samesite=lax${location.protocol === "https:" ? "; secure" : ""}`;

  function notice(className, ...content) {
    const made = document.createElement("div");
    made.className = `wr-notice ${className}`;
    made.role = "alert";
    made.append(...content);
    return made;
  }

  function complain(sent, ...content) {
    // The language switch has no room for it.
    const form = sent.closest("header") ? document.querySelector("main") : sent;
    form.querySelector(":scope > .wr-mistake")?.remove();
    document.querySelector(".wr-toast")?.remove();
    form.appendChild(notice("wr-mistake", ...content)).scrollIntoView({ block: "nearest" });
  }

  /** Give a form the values that the server has handed back. */
  function refill(form, values) {
    for (const field of form.querySelectorAll("input, select, textarea")) {
      const given = values.getAll(field.name);
      if (isBox(field)) field.checked = given.includes(field.value);
      else if (given.length === 1) field.value = given[0];
    }
  }

  /** Copy every field to the same form in another language, unless their fields differ. */
  function copy(form, twin) {
    const [from, to] = [form, twin].map((each) => [...each.querySelectorAll("input, select, textarea")]);
    const shape = (fields) => fields.map((field) => [field.name, isBox(field) && field.value]).join();
    if (shape(from) !== shape(to)) return false;
    from.forEach((field, n) => {
      const what = isBox(field) ? "checked" : field.type === "file" ? "files" : "value";
      to[n][what] = field[what];
    });
    noteTyping(twin);
    return true;
  }

  /** Tab goes on from here. Nothing keeps the focus, so a second Enter presses nothing. */
  function tabFrom(place) {
    place.tabIndex = -1;
    place.focus({ preventScroll: true });
    place.blur();
  }

  /** Open the same folds in a newer copy of the page. */
  function keepFolds(fresh) {
    const [before, after] = [document, fresh].map((each) => [...each.querySelectorAll("main details")]);
    before.forEach((fold, n) => {
      const twin = fold.id ? after.find((other) => other.id === fold.id) : before.length === after.length && after[n];
      if (fold.open && twin) twin.open = true;
    });
  }

  /** Show a page, and keep the forms that she has typed in but not sent. */
  function show(page, url, sent) {
    const moved = new URL(url).pathname !== location.pathname;
    const { lang } = page.documentElement;
    const translated = lang !== document.documentElement.lang;
    const twinOf = (form) => [...page.forms].find((other) => nameOf(other) === nameOf(form));
    for (const form of (moved ? [] : typedForms()).filter((form) => form !== sent)) {
      const twin = twinOf(form);
      twin?.closest("details")?.setAttribute("open", "");
      if (twin && translated && copy(form, twin)) continue;
      // The old form itself stays, since it knows what she saw when she typed.
      if (twin) twin.replaceWith(form);
      else if (form.hasAttribute("id")) page.querySelector("main").append(form);
    }
    if (!moved && sent.closest("header") && shownSecret()) page.querySelector("h1").after(shownSecret());
    if (!moved) keepFolds(page);
    const place = (!moved && twinOf(sent)) || page.querySelector("main");
    Object.assign(said, page.querySelector("script[data-stale]")?.dataset);
    document.documentElement.lang = lang;
    document.title = page.title;
    document.body.replaceWith(page.body);
    drawnAt = new Date();
    if (moved) scrollTo(0, 0);
    if (place) tabFrom(place);
    const secret = shownSecret()?.querySelector("input");
    secret?.scrollIntoView({ block: "nearest" });
    secret?.select();
    document.querySelector("[data-reveal]")?.scrollIntoView();
  }

  /** Send a form without leaving its page, so that a mistake loses nothing that was typed. */
  async function send(form, body) {
    const reply = await fetch(form.getAttribute("action") ?? "", { method: "POST", body });
    const page = parse(await reply.text());
    if (new URL(reply.url).pathname === "/login" && location.pathname !== "/login") {
      return complain(form, said.signedOut);
    }
    if (reply.ok) {
      show(page, reply.url, form);
      if (reply.redirected) history.replaceState(null, "", reply.url);
      return;
    }
    const cause = page.querySelector("#wr-cause");
    const again = page.querySelector("#wr-again");
    if (again?.hasAttribute("data-question")) {
      return confirm(cause.textContent.trim()) && send(form, new FormData(again));
    }
    complain(form, ...cause.childNodes);
    if (again) refill(form, new FormData(again));
  }

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
    // A change of language would otherwise lose what she typed, or a link that is shown only once.
    const fragile = form.matches(".wr-languages[method=post]") && (typedForms().length || shownSecret());
    if (!("inline" in form.dataset || fragile)) return;
    event.preventDefault();
    form.ariaBusy = "true";
    send(form, new FormData(form, submitter))
      .catch(() => complain(form, said.unanswered))
      .finally(() => (form.ariaBusy = null));
  });

  // The second half of a double click or tap may land on the page that the first has brought.
  let pressed = null;
  document.addEventListener("click", (event) => {
    const form = event.target.closest("form[data-inline] button:not([type=button])")?.form;
    if (!form) return;
    const redrawn = pressed && pressed.form !== form && nameOf(pressed.form) === nameOf(form);
    // Not every phone counts its taps in `detail`.
    const echo = event.pointerType === "touch" || (redrawn && !("typed" in form.dataset));
    if (event.detail > 1 || (echo && event.timeStamp - pressed?.at < 500)) event.preventDefault();
    else pressed = { form, at: event.timeStamp };
  });

  const noteTyping = (field) => field.closest("form[method=post], #wishes")?.setAttribute("data-typed", "");
  document.addEventListener("input", ({ target }) => noteTyping(target));

  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-move-up]")) return;
    // Moving the other row leaves the focus where it is.
    target.parentElement.after(target.parentElement.previousElementSibling);
    noteTyping(target);
  });

  document.addEventListener("click", ({ target }) => target.matches("[data-print]") && print());

  document.addEventListener("change", ({ target }) => {
    if (!target.dataset.limit) return;
    const tooLarge = target.files[0]?.size > Number(target.dataset.limit);
    target.setCustomValidity(tooLarge ? target.dataset.tooLarge : "");
    target.reportValidity();
  });

  // A format that holds only one table is never left beside another.
  document.addEventListener("change", ({ target }) => {
    const only = target.form?.querySelector("option[data-table]:checked")?.dataset.table;
    if (!only) return;
    const { table, format } = target.form.elements;
    if (target === format) table.value = only;
    else if (table.value !== only) format.selectedIndex = 0;
  });

  // Pages that keep themselves up to date.
  let waited = 0;
  let drawn = null;

  async function refresh(main) {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(20_000) });
    if (reply.redirected) return location.reload();
    if (!reply.ok) throw new Error(reply.statusText);
    const page = parse(await reply.text());
    const fresh = page.querySelector("main");
    main.querySelector(".wr-stale")?.remove();
    if (main.querySelector(":focus-visible") || String(getSelection())) return;
    drawnAt = new Date();
    if (fresh.innerHTML === drawn) return;
    drawn = fresh.innerHTML;
    document.title = page.title;
    keepFolds(page);
    main.replaceWith(fresh);
  }

  function markAsOld(main) {
    if (main.querySelector(".wr-stale")) return;
    const { lang } = document.documentElement;
    const time = drawnAt.toLocaleString(lang === "en" ? "en-GB" : lang, { dateStyle: "medium", timeStyle: "short" });
    main.prepend(notice("wr-stale", said.stale.replace("{time}", time)));
  }

  (async function tick() {
    const main = document.querySelector("main[data-refresh]");
    if (main && !document.hidden && ++waited >= Number(main.dataset.refresh)) {
      waited = 0;
      await refresh(main).catch(() => markAsOld(main));
    }
    setTimeout(tick, 1000);
  })();
})();
