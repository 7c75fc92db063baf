// A service worker for shared devices. It serves the saved page when the collector is out of reach.

const TIMEOUT_MS = 5000;

/** @type {(request: Request) => Promise<Response>} */
async function liveOrSaved(request) {
  const saved = await caches.match(new URL(request.url).pathname, { ignoreVary: true });
  const live = fetch(request);
  if (!saved) return live;
  return Promise.race([
    live.then((reply) => (reply.status < 500 ? reply : saved)).catch(() => saved),
    new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS, saved)),
  ]);
}

addEventListener("fetch", (event) => {
  if (event.request.mode === "navigate") event.respondWith(liveOrSaved(event.request));
});
