// Keeps Label Studio's application from doing anything but load its editor. It runs before that does.
"use strict";

// The application would ask for a project and its tasks. It is left waiting.
window.fetch = new Proxy(window.fetch, {
  apply: (fetch, _, [url, options]) =>
    options?.headers?.["X-Wardrank-Seat"] ? fetch(url, options) : new Promise(() => {}),
});

// It rewrites the address and the title, and would lose the seat on a reload.
history.pushState = history.replaceState = () => {};
Object.defineProperty(document, "title", { value: document.title, writable: true });

// Its service worker only caches media, and the gateway does not serve it.
delete Navigator.prototype.serviceWorker;

// A script that did not come, as during a restart, would leave her waiting for ever.
addEventListener("error", ({ target }) => target.src && setTimeout(() => location.reload(), 3000), true);
