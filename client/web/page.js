import { below, system } from "./chance.js";
import { memory } from "./memory.js";
import { readLink, respond } from "./respondent.js";
import { readSurvey } from "./survey.js";
import { View } from "./view.js";

/**
 * The survey, or the arm of an experiment that this device drew on its first visit.
 * @type {(given: object, query: URLSearchParams) => Promise<object | undefined>}
 */
async function chooseArm({ surveys, experiment }, query) {
  if (!experiment) return surveys[0];
  const open = surveys.filter(({ status }) => status === "open");
  const remember = memory(query.get("preview") !== "1" && `${location.origin} x/${experiment}`);
  const draw = (arms) => arms[below(arms.length, system)].id;
  const arm = await remember((kept) => kept ?? (open.length ? draw(open) : undefined));
  return arm ? surveys.find(({ id }) => id === arm) : surveys[0];
}

/**
 * Lets a shared device reload the page, and switch language, with no connection.
 * @type {(given: object, language: Language) => Promise<void>}
 */
async function keepOffline({ worker }, { tag, names, load }) {
  const page = location.pathname;
  await navigator.serviceWorker.register(worker, { scope: page });
  const reply = await fetch(`${page}?lang=${tag}`);
  if (reply.ok) await (await caches.open("twocoin")).put(page, reply);
  await Promise.all([navigator.storage.persist(), ...Object.keys(names).map(load)]);
}

async function openPage() {
  const data = document.getElementById("survey");
  const given = JSON.parse(data.textContent);
  const main = document.querySelector("main");
  data.remove();
  main.replaceChildren();
  const query = new URLSearchParams(location.search);
  if (given.preview) query.set("preview", "1");
  const load = async (tag) =>
    (await fetch(given.translations.replace(/TAG.json$/, `${tag}.json`))).json();
  const language = { ...given.language, load };
  const view = new View(main, language, document.documentElement);
  const definition = await chooseArm(given, query);
  if (!definition) return view.tell("missing");
  view.survey = await readSurvey(definition).catch(() => view.tell("unsafe"));
  if (!view.survey) return;
  const link = readLink(view.survey, new URL(given.api, location), query);
  // Over plain HTTP this fails, and the queue alone outlives a reload.
  if (link.shared && definition.shared_device && !link.preview)
    keepOffline(given, language).catch(() => {});
  // Nobody may be left believing that a page which broke has counted them.
  addEventListener("unhandledrejection", () => view.tell("failed"));
  return respond(view, view.survey, link);
}

// Another invitation opened in this tab changes only the fragment.
addEventListener("hashchange", () => location.reload());
openPage();
