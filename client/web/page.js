import { readSurvey } from "./core/survey.js";
import { turnPagesWithBack } from "./history.js";
import { startingTag, switchLanguage } from "./languages.js";
import { address, readLink } from "./link.js";
import { respond } from "./respondent.js";
import { takesTurns } from "./tablet.js";
import { View } from "./view.js";

/**
 * Lets a shared device reload the page, and switch language, with no connection.
 * @type {(given: object, language: Language) => Promise<void>}
 */
async function keepOffline({ worker }, { tag, names, load }) {
  const page = location.pathname;
  await navigator.serviceWorker.register(worker, { scope: page });
  const reply = await fetch(`${page}?lang=${tag}`);
  if (reply.ok) await (await caches.open("twocoin")).put(page, reply);
  await Promise.all(Object.keys(names).map(load));
}

async function openPage() {
  const data = document.getElementById("survey");
  const given = JSON.parse(data.textContent);
  const main = document.querySelector("main");
  data.remove();
  main.replaceChildren();
  // With the invitation back in the fragment, a reload does not send it to the server again.
  if (address().href !== location.href) history.replaceState(null, "", address());
  const query = new URLSearchParams(location.search);
  if (given.preview) query.set("preview", "1");
  const load = async (tag) =>
    (await fetch(given.translations.replace(/TAG.json$/, `${tag}.json`))).json();
  const served = { ...given.language, load };
  const tag = startingTag(served.tag, given.surveys[0], query);
  const language = await switchLanguage(served, tag).catch(() => ({ ...served, tag }));
  const view = new View(main, language, document.documentElement);
  if (!given.preview) turnPagesWithBack(view);
  const reading = Promise.all(given.surveys.map((definition) => readSurvey(definition)));
  const arms = await reading.catch(() => view.tell("unsafe"));
  if (!arms) return;
  const link = readLink(new URL(given.api, location), query);
  // Over plain HTTP this fails, and the queue alone outlives a reload.
  if (takesTurns(arms, link)) keepOffline(given, language).catch(() => {});
  // Nobody may be left believing that a page which broke has counted them.
  addEventListener("unhandledrejection", () => view.tell("failed"));
  return respond(view, arms, link, given.experiment);
}

openPage();
