// The script that other sites load. The collector joins these modules into one file, and puts
// BUNDLED before them: the style sheet, every translation and, for a host's form, the survey.

import { readSurvey } from "./core/survey.js";
import { askForHost, fillHostForm } from "./host.js";
import { address, readLink } from "./link.js";
import { respond } from "./respondent.js";
import { startingLanguage, View } from "./view.js";
import { base, el } from "./words.js";

/**
 * The first language that the tag, the link or the browser asks for and that can be shown.
 * @type {(query: URLSearchParams, own: string[]) => Language}
 */
function chooseLanguage(query, own) {
  const { translations } = BUNDLED;
  const offered = [...own, ...Object.keys(translations)];
  const tag = [query.get("lang") ?? "", ...navigator.languages, offered[0]]
    .flatMap((wish) => [wish, offered.find((known) => base(known) === base(wish))])
    .find((wish) => offered.includes(wish));
  const names = Object.entries(translations).map(([known, { language }]) => [known, language]);
  return {
    tag,
    strings: translations[tag] ?? translations[base(tag)] ?? translations.en,
    names: Object.fromEntries(names),
    load: async (known) => translations[known],
  };
}

/**
 * A view in a shadow root, so that its fields belong to no form of the host's.
 * @type {(place: (host: HTMLElement) => void, definition: object, query: URLSearchParams) => View}
 */
function mount(place, definition, query) {
  const host = el("div.twocoin");
  const root = el("div.embedded");
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BUNDLED.style);
  Object.assign(host.attachShadow({ mode: "open" }), { adoptedStyleSheets: [sheet] }).append(root);
  place(host);
  const language = chooseLanguage(query, definition.languages ?? ["en"]);
  return new View(root, startingLanguage(language, definition, query));
}

/** @type {(fixed?: string) => URLSearchParams} What is `fixed` outranks the page's address. */
const hostQuery = (fixed = "") => new URLSearchParams(`${fixed}&${address().search.slice(1)}`);

/** @type {(url: URL) => Promise<object>} The definition, or else the `problem` to show. */
async function fetchDefinition(url) {
  try {
    const reply = await fetch(url, { credentials: "omit", referrerPolicy: "no-referrer" });
    if (reply.ok) return await reply.json();
    return { problem: reply.status === 404 ? "missing" : "outage" };
  } catch {
    return { problem: "unreachable" };
  }
}

/**
 * Puts the survey beside the tag, in place of the line that shows if this script never runs.
 * @type {(tag: HTMLScriptElement, host: HTMLElement) => void}
 */
function placeBeside(tag, host) {
  const { previousElementSibling: before } = tag;
  if (before?.matches(".twocoin-loading")) before.remove();
  if (document.body.contains(tag)) tag.after(host);
  else document.body.append(host);
}

/** @type {(tag: HTMLScriptElement) => Promise<void>} */
async function openEmbedded(tag) {
  const { survey: id, collector, design } = tag.dataset;
  tag.setAttribute("data-opened", "");
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  const query = hostQuery(tag.dataset.query);
  const api = collector && new URL(`${collector}/api/v1/surveys`, location);
  // The id keys the device's memory, so a collector that changed it could have a second draw.
  const definition = BUNDLED.survey ?? { ...(await fetchDefinition(`${api}/${id}`)), id };
  const view = mount((host) => placeBeside(tag, host), definition, query);
  if (definition.problem) return view.tell(definition.problem);
  view.survey = await readSurvey(definition, design).catch(() => view.tell("unsafe"));
  if (!view.survey) return;
  const link = readLink(api, query);
  return BUNDLED.survey ? fillHostForm(view, tag, link) : respond(view, [view.survey], link);
}

/**
 * Shows the survey in `element`, and gives its noisy answers.
 * @type {(element: Element, options?: {lang?: string, shared?: boolean, preview?: boolean}) => Promise<Values>}
 */
async function askIn(element, options = {}) {
  const given = Object.entries(options).map(([key, value]) => [key, value === true ? 1 : value]);
  const query = hostQuery(new URLSearchParams(given));
  const survey = await readSurvey(BUNDLED.survey);
  const view = mount((host) => element.replaceChildren(host), survey, query);
  return askForHost(Object.assign(view, { survey }), readLink(undefined, query));
}

/** Adds this survey to those that `twocoin.ask(id, element, options)` knows. */
function offerFunction() {
  const unknown = (id) => Promise.reject(new Error(`No script for the survey "${id}" is loaded.`));
  const others = window.twocoin?.ask ?? unknown;
  const ask = (id, ...rest) => (id === BUNDLED.survey.id ? askIn(...rest) : others(id, ...rest));
  window.twocoin = { ask };
}

/** @type {() => HTMLScriptElement | null} jQuery runs a copy of a tag, without its attributes. */
function ownTag() {
  if (document.currentScript?.dataset.survey) return document.currentScript;
  const own = BUNDLED.survey ? `[data-survey="${BUNDLED.survey.id}"]` : "[data-collector]";
  return document.querySelector(`script${own}:not([data-opened])`);
}

if (BUNDLED.survey) offerFunction();
const printedTag = ownTag();
if (printedTag) openEmbedded(printedTag);
