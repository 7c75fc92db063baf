// Noisy answers for another platform's form. Whatever fails, the platform gets blanks.

import { el } from "./core/dom.js";
import { idsOf } from "./core/questionnaire.js";
import { padded } from "./delivery.js";
import { askToKeep, memory } from "./memory.js";
import { earlierEpsilon, rememberWave } from "./series.js";
import { askInTurn } from "./tablet.js";

/** @typedef {Record<string, string>} Values What the host stores, by field name. */

const DESIGN_FIELD = "twocoin_design";
const GOES_BACK = /(?<!feed)back(?!ground)|prev(?!iew|ent|alen)/i;
const TIMES_OUT = /time.?out|time.?up|expired/i;

/** @type {(survey: Survey) => string[]} */
const fieldNames = (survey) => [...idsOf(survey.questions), ...idsOf(survey.direct), DESIGN_FIELD];

/** @type {(survey: Survey, response?: object) => Values} All are blank without a response. */
function fieldValues(survey, response) {
  const noisy = { ...response?.answers, [DESIGN_FIELD]: response?.design };
  const text = (value) => (Array.isArray(value) ? JSON.stringify(value) : value);
  const entry = (name) => [name, response ? text(noisy[name]) : ""];
  return Object.fromEntries(fieldNames(survey).map(entry));
}

/**
 * The person's response: a new one, or the one on this device if they say that it is theirs. The
 * arms of an experiment share their latest, which names its `arm`.
 * @type {(view: View, link: Link) => Promise<Outcome>}
 */
async function ownResponse(view, link) {
  const { survey } = view;
  const { id, experiment } = survey;
  view.shared = link.shared && survey.shared_device;
  const lasts = !link.preview && !view.shared;
  const keys = [...(experiment ? [`form x/${experiment}`] : []), `form ${id}`];
  const remember = memory(keys, { lasts, onBlocked: () => view.note("onlyOnce") });
  const earlier = (await remember()).find(Boolean);
  if (earlier && (await view.isSamePerson("reuse"))) return { response: earlier };
  if (!link.preview) view.earlierEpsilon = await earlierEpsilon(survey, "form");
  let outcome = {};
  while (!outcome.response && !outcome.reason) {
    outcome = await (view.shared ? askInTurn(view) : view.ask());
  }
  if (outcome.reason) return outcome;
  const drawn = { ...padded(survey, outcome.response), arm: experiment && id };
  // Another tab may have answered meanwhile.
  const keep = (kept) => (kept.find(Boolean)?.id === earlier?.id ? keys.map(() => drawn) : kept);
  const response = (await remember(keep)).find(Boolean);
  if (!link.preview) await rememberWave(survey, "form");
  if (lasts) askToKeep();
  return { response };
}

/** @type {(survey: Survey, link: Link, outcome: Outcome) => string} The key of the last message. */
function ending({ id, design }, link, { response, reason }) {
  if (reason) return reason === "declined" ? "declinedHost" : reason;
  if (link.preview) return "previewed";
  if (response.arm && response.arm !== id) return "already";
  return response.design === design ? "saved" : "changed";
}

/** @type {(view: View, link: Link) => Promise<Values>} */
export async function askForHost(view, link) {
  const { survey } = view;
  view.hosted = true;
  view.note("preview", link.preview);
  const outcome = await ownResponse(view, link);
  const key = ending(survey, link, outcome);
  view.note("finish", false);
  view.tell(key, key === "changed" ? "stop" : "done");
  return fieldValues(survey, key === "saved" ? outcome.response : undefined);
}

/** @type {(field: Element) => boolean} */
const isClaimed = (field) => field.hasAttribute("data-twocoin");

/**
 * What the tag's selector matches, else whatever has this name, else a new hidden field.
 * @type {(tag: HTMLScriptElement, name: string) => Element[]}
 */
function findField(tag, name) {
  const selector = tag.getAttribute(`data-field-${name}`);
  // Within :is(), a malformed selector matches nothing and is no error.
  if (selector) return [...document.querySelectorAll(`:is(${selector})`)];
  const form = tag.closest("form");
  const named = [...(form ?? document).querySelectorAll(`[name="${name}"]`)];
  // Each survey in a form has a fingerprint of its own.
  if (name === DESIGN_FIELD && named.some(isClaimed)) {
    return findField(tag, `${name}_${tag.dataset.survey}`);
  }
  return named.length || !form ? named : [form.appendChild(el("input", { type: "hidden", name }))];
}

/**
 * Puts these out of a person's reach, as a true answer entered there would bypass the coins.
 * @type {(matches: Element[]) => boolean} Whether they are one free field that holds any text.
 */
function claim(matches) {
  const taken = matches.some(isClaimed);
  for (const field of matches) {
    field.setAttribute("data-twocoin", "");
    Object.assign(field, { readOnly: true, autocomplete: "off" });
    if (!["text", "hidden", "textarea"].includes(field.type)) field.disabled = true;
  }
  return matches.length === 1 && !taken && !matches[0].disabled;
}

/** @type {(field: HTMLInputElement, value: string) => void} */
function fill(field, value) {
  const changed = field.value !== value;
  // The prototype's setter is the one that frameworks such as React notice.
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, value);
  field.defaultValue = value; // This is what a form's Reset restores.
  if (!changed) return;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

/** @type {(button: HTMLElement) => boolean} */
const goesBack = (field) =>
  field.formNoValidate ||
  GOES_BACK.test([field.id, field.name, field.value, field.textContent].join(" "));

/** @type {(form: HTMLFormElement) => HTMLElement[]} The buttons that might go on. */
const waysForward = (form) =>
  [...document.querySelectorAll("button, input")].filter(
    (b) => b.form === form && ["submit", "image", "button"].includes(b.type) && !goesBack(b),
  );

/**
 * The coins are flipped for good, so only a press of the form's one way forward does it. Enter in
 * another of the host's fields is no such press.
 * @type {(form: HTMLFormElement, button?: HTMLElement) => boolean}
 */
function surelyGoesOn(form, button) {
  const typing = document.activeElement?.matches("input:not([type=submit])");
  return !typing && !(button && goesBack(button)) && waysForward(form).length <= 1;
}

/**
 * Holds the host's form until it `mayLeave`. If it could leave with a blank, then those with nothing to
 * tick would leave one, and any value would prove a tick.
 * @type {(form: HTMLFormElement, view: View, mayLeave: (button?: HTMLElement) => boolean) => () => void}
 * @returns A function that sends on a submission that was held while the coins were flipped.
 */
function holdForm(form, view, mayLeave) {
  const hiddenFields = () => [...form.querySelectorAll("[type=hidden]:not([data-twocoin])")];
  const original = hiddenFields();
  const { submit } = form;
  let resume;
  const point = () => {
    view.note("finish", Boolean(view.root.querySelector("button")));
    view.focus();
  };
  const hold = (event) => {
    const { target, submitter } = event;
    if (target !== form || mayLeave(submitter)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (surelyGoesOn(form, submitter) && view.form?.finish()) {
      resume = () => form.requestSubmit(submitter);
    } else if (!view.root.querySelector(".summary li")) point();
  };
  addEventListener("submit", hold, true);
  // A script's form.submit() fires no event. It may say why in a field that it adds, as oTree's do.
  Reflect.set(form, "submit", () => {
    const reason = hiddenFields()
      .filter((field) => !original.includes(field))
      .pop();
    if (mayLeave(reason)) return submit.call(form);
    if (!TIMES_OUT.test(reason?.name)) return point();
    // The host will not wait. Complete answers go through the coins, and others are not sent.
    if (resume || view.form?.finish()) resume = () => submit.call(form);
    else submit.call(form);
  });
  return () => resume && setTimeout(resume);
}

/**
 * Writes noisy answers into the fields of the form that holds the tag.
 * @type {(view: View, tag: HTMLScriptElement, link: Link) => Promise<void>}
 */
export async function fillHostForm(view, tag, link) {
  const names = fieldNames(view.survey);
  const matches = names.map((name) => findField(tag, name));
  const unusable = matches.map(claim).includes(false);
  const fields = matches.map(([field]) => field);
  const form = tag.closest("form") ?? fields.find(Boolean)?.form;
  let values;
  const write = (given) => fields.map((field, place) => fill(field, given[names[place]]));
  const mayLeave = (button) => {
    if (unusable) return false;
    // With no other way forward, a button such as "Send it back" is the form's Submit.
    if (button && goesBack(button) && waysForward(form).length) return true;
    if (!values) return false;
    write(values); // The host's own scripts may have emptied a field.
    return link.preview || fields.every((field) => field.value || !field.required);
  };
  const resume = form && holdForm(form, view, mayLeave);
  if (unusable) return view.tell("noField");
  const given = Object.fromEntries(fields.map((field, place) => [names[place], field.value]));
  // A host that shows a page again brings this person's noisy answers with it.
  if (given[DESIGN_FIELD] === view.survey.design && fields.every((field) => field.value)) {
    values = given;
    view.tell("saved", "done");
  } else {
    write(fieldValues(view.survey));
    values = await askForHost(view, link);
  }
  write(values);
  resume?.();
}
