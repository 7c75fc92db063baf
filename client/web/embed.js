// The script that other sites load. The collector joins these modules into one file, and puts
// BUNDLED before them: the style sheet, every translation and, for a host's form, the survey.

import { memory } from "./memory.js";
import { readLink, respond } from "./respondent.js";
import { drawReport, readSurvey } from "./survey.js";
import { View } from "./view.js";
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
 * A shadow root beside the tag. Its fields belong to no form of the host's.
 * @type {(script: HTMLScriptElement) => HTMLElement}
 */
function mount(script) {
  const host = el("div.twocoin");
  const root = el("div.embedded");
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BUNDLED.style);
  Object.assign(host.attachShadow({ mode: "open" }), { adoptedStyleSheets: [sheet] }).append(root);
  if (document.body.contains(script)) script.after(host);
  else document.body.append(host);
  return root;
}

/**
 * The host's field for a question: the one that the tag names, else the one with the question's
 * id as its name, else a new hidden one. Null where the tag names a field that is not there.
 * @type {(script: HTMLScriptElement, id: string) => HTMLInputElement | null}
 */
function hostField(script, id) {
  const selector = script.getAttribute(`data-field-${id}`);
  if (selector) return document.querySelector(selector);
  const form = script.closest("form");
  const named = (form ?? document).querySelector(`[name="${id}"]`);
  return named ?? form?.appendChild(el("input", { type: "hidden", name: id })) ?? null;
}

/** @type {(field: HTMLInputElement, noisy: string | string[]) => void} */
function fill(field, noisy) {
  // The prototype's setter is the one that frameworks such as React notice.
  const { set } = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value");
  set.call(field, Array.isArray(noisy) ? JSON.stringify(noisy) : noisy);
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

/**
 * Someone who answers and goes straight to the host's own button must not lose their answer.
 * @type {(form: HTMLFormElement | null, root: HTMLElement, filled: Promise<void>) => void}
 */
function holdSubmission(form, root, filled) {
  let pressed;
  const hold = (event) => {
    const inputs = [...root.querySelectorAll("input")];
    if (!inputs.some((input) => (input.type === "text" ? input.value : input.checked))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    root.querySelector("[type=submit]").click();
    pressed = root.querySelector(".error:not(:empty)") ? undefined : event;
  };
  form?.addEventListener("submit", hold, { capture: true });
  filled.then(() => pressed && setTimeout(() => form.requestSubmit(pressed.submitter)));
}

/**
 * Writes noisy answers into the host's form, and the same ones again on any later visit.
 * @type {(view: View, script: HTMLScriptElement, link: Link) => Promise<void>}
 */
async function fillHostForm(view, script, link) {
  const { survey } = view;
  const fields = survey.questions.map(({ id }) => hostField(script, id));
  if (!fields.every((field) => field?.matches("input, textarea"))) return view.tell("noField");
  // A true answer typed straight into the host's field would bypass the coins.
  for (const field of fields) Object.assign(field, { readOnly: true });
  const forget = link.preview || (link.shared && survey.shared_device);
  if (link.preview) view.note("preview");
  if (forget && fields.every((field) => field.value)) return view.tell("saved", "done");
  const remember = memory(!forget && `form ${survey.id}`, () => view.note("onlyOnce"));
  let report = await remember();
  if (!report) {
    const answers = await view.ask("save");
    report = await remember((earlier) => earlier ?? drawReport(survey, answers));
    answers.clear();
  }
  if (report.design !== survey.design) return view.tell("changed");
  survey.questions.forEach(({ id }, place) => {
    if (!link.preview) fill(fields[place], report.answers[id]);
  });
  view.tell(link.preview ? "previewed" : "saved", "done");
}

/** @type {(url: URL) => Promise<object>} The definition, or else the `problem` to show. */
async function fetchDefinition(url) {
  try {
    const reply = await fetch(url, { credentials: "omit", referrerPolicy: "no-referrer" });
    if (reply.ok) return await reply.json();
    return { problem: reply.status === 404 ? "missing" : "unreachable" };
  } catch {
    return { problem: "unreachable" };
  }
}

/** @type {(script: HTMLScriptElement) => Promise<void>} */
async function openEmbedded(script) {
  const { survey: id, collector, design, query: fixed } = script.dataset;
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  const query = new URLSearchParams(`${fixed ?? ""}&${location.search.slice(1)}`);
  const api = collector && new URL(`${collector}/api/v1/surveys`, location);
  const definition = BUNDLED.survey ?? (await fetchDefinition(`${api}/${id}`));
  const view = new View(mount(script), chooseLanguage(query, definition.languages ?? ["en"]));
  if (definition.problem) return view.tell(definition.problem);
  // The id keys the device's memory, so a collector that changed it could have a second draw.
  const named = BUNDLED.survey ?? { ...definition, id };
  view.survey = await readSurvey(named, design).catch(() => view.tell("unsafe"));
  if (!view.survey) return;
  const link = readLink(view.survey, api, query);
  if (!BUNDLED.survey) return respond(view, view.survey, link);
  holdSubmission(script.closest("form"), view.root, fillHostForm(view, script, link));
}

openEmbedded(document.currentScript);
