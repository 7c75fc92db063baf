// The script that other sites load. The collector joins these modules into one file, and puts
// BUNDLED before them: the style sheet, the languages and, for a host's form, the survey.

import { el } from "./core/dom.js";
import { readSurvey } from "./core/survey.js";
import { askForHost, fillHostForm } from "./host.js";
import { nearest, startingTag, switchLanguage } from "./languages.js";
import { address, readLink } from "./link.js";
import { respond } from "./respondent.js";
import { View } from "./view.js";

const ANONYMOUS = { credentials: "omit", referrerPolicy: "no-referrer" };

/**
 * A translation that is not bundled comes from the collector. It holds the promise and the marks,
 * so this script pins it by its hash.
 * @type {(collector: string | undefined, tag: string) => Promise<object>}
 */
async function loadStrings(collector, tag) {
  const { translations, edition, hashes } = BUNDLED;
  if (translations[tag]) return translations[tag];
  const url = `${collector}/assets/${edition}/${tag}.json`;
  return (await fetch(url, { ...ANONYMOUS, integrity: hashes[tag] })).json();
}

/**
 * The first language that the tag, the link or the browser asks for and that can be shown. If it
 * cannot be loaded, English with the `problem` to show.
 * @type {(definition: object, query: URLSearchParams, collector?: string) => Promise<Language>}
 */
function chooseLanguage(definition, query, collector) {
  const { names, translations } = BUNDLED;
  const load = (tag) => loadStrings(collector, tag);
  const english = { tag: "en", strings: translations.en, names, load };
  const offered = [...(definition.languages ?? ["en"]), ...Object.keys(names)];
  const wish = nearest([query.get("lang") ?? "", ...navigator.languages, offered[0]], offered);
  const failed = () => ({ ...english, problem: "unreachable" });
  return switchLanguage(english, startingTag(wish, definition, query)).catch(failed);
}

/**
 * A view in a shadow root, so that its fields belong to no form of the host's.
 * @type {(place: (host: HTMLElement) => void, language: Language) => View}
 */
function mount(place, language) {
  const host = el("div.twocoin");
  const root = el("div.embedded");
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BUNDLED.style);
  Object.assign(host.attachShadow({ mode: "open" }), { adoptedStyleSheets: [sheet] }).append(root);
  place(host);
  return new View(root, language);
}

/** @type {(fixed?: string) => URLSearchParams} What is `fixed` outranks the page's address. */
const hostQuery = (fixed = "") => new URLSearchParams(`${fixed}&${address().search.slice(1)}`);

/** @type {(url: URL) => Promise<object>} The definition, or else the `problem` to show. */
async function fetchDefinition(url) {
  try {
    const reply = await fetch(url, ANONYMOUS);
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
  const language = await chooseLanguage(definition, query, collector);
  const view = mount((host) => placeBeside(tag, host), language);
  const problem = definition.problem ?? language.problem;
  if (problem) return view.tell(problem);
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
  const view = mount((host) => element.replaceChildren(host), await chooseLanguage(survey, query));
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
