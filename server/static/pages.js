// What the ordinary pages gain from a script. They work without it.
"use strict";

(() => {
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");

  function complain(form, message) {
    form.querySelector(".wr-mistake")?.remove();
    const notice = document.createElement("p");
    notice.className = "wr-notice wr-mistake";
    notice.role = "alert";
    notice.textContent = message;
    form.append(notice);
    notice.scrollIntoView({ block: "nearest" });
  }

  /** Send a form without leaving its page, so that a mistake loses nothing that was typed. */
  async function send(form, submitter) {
    const body = new FormData(form, submitter);
    form.ariaBusy = "true";
    try {
      // A button called "action" hides the form's own property.
      const reply = await fetch(form.getAttribute("action") ?? "", { method: "POST", body });
      const page = parse(await reply.text());
      if (!reply.ok) return complain(form, page.querySelector("#wr-cause").textContent);
      if (new URL(reply.url).pathname === "/login") {
        return complain(form, "Your sign-in has ended. Sign in again in another tab, and reload this page.");
      }
      const moved = new URL(reply.url).pathname !== location.pathname;
      if (reply.redirected) history.replaceState(null, "", reply.url);
      document.title = page.title;
      document.body.replaceWith(page.body);
      if (moved) scrollTo(0, 0);
      document.querySelector(".wr-secret input")?.select();
    } catch {
      complain(form, "The server did not answer. Try again.");
    } finally {
      form.ariaBusy = null;
    }
  }

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
    if (!("inline" in form.dataset)) return;
    event.preventDefault();
    send(form, submitter);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.dataset.limit) return;
    const tooLarge = target.files[0]?.size > Number(target.dataset.limit);
    target.setCustomValidity(tooLarge ? target.dataset.tooLarge : "");
    target.reportValidity();
  });

  // Pages that keep themselves up to date.
  let waited = 0;
  let drawn = null;
  (async function refresh() {
    const main = document.querySelector("main[data-refresh]");
    if (main && !document.hidden && ++waited >= Number(main.dataset.refresh)) {
      waited = 0;
      const reply = await fetch(location.href).catch(() => null);
      if (reply?.redirected) return location.reload();
      const fresh = reply?.ok && parse(await reply.text()).querySelector("main");
      const inUse = main.querySelector(":focus-visible") || String(getSelection());
      if (fresh && fresh.innerHTML !== drawn && !inUse) {
        drawn = fresh.innerHTML;
        main.replaceWith(fresh);
      }
    }
    setTimeout(refresh, 1000);
  })();
})();
