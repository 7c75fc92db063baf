// The questions, a page at a time. Every page is built at the start and is only shown or hidden,
// so turning one or taking a branch sends nothing and stores nothing. True answers stay in the
// inputs until `drawResponse` has randomized them, and only its result is handed out.

import { isAskedOfAll, optionOrder, questionCard } from "./cards.js";
import { erase } from "./controls.js";
import { bar, el } from "./dom.js";
import { applies, ends, idsOf } from "./questionnaire.js";
import { drawResponse } from "./survey.js";

/**
 * What the rest of the page gives to a form. It is called only while the form is being built.
 * @typedef {object} Frame
 * @property {Words} words
 * @property {boolean} hosted Whether the response goes into another platform's form.
 * @property {string} label The last button's text.
 * @property {HTMLElement} opening Stands above the first page.
 * @property {HTMLDetailsElement} promise Stands above every page, and is folded after the first.
 * @property {HTMLElement} closing Stands under the last button.
 * @property {(question: Question) => HTMLElement | undefined} explain A question's odds.
 */
/** @typedef {{box: HTMLElement, cards: Card[], progress: (isLast: boolean) => void}} Page */

/** @type {(frame: Frame, survey: Survey, orders: Map<Question, string[]>) => Page[]} */
function buildPages(frame, survey, orders) {
  const { words } = frame;
  const { asked, sections, grids } = survey;
  const laterItems = grids.flatMap(({ questions }) => questions.slice(1));
  const all = sections.length ? sections : [{ questions: idsOf(asked) }];
  return all.map(({ title, text, questions }, place) => {
    const openers = asked.filter(({ id }) => questions.includes(id) && !laterItems.includes(id));
    const cards = openers.map((each) => questionCard(frame, survey, each, orders.get(each)));
    const n = place + 1;
    const bars = [all.length, n].map((total) =>
      bar(words.say("page", { n, total }), "", n / total),
    );
    const line = el("div.progress");
    const heading = el("div", { tabindex: "-1" }, all.length > 1 && line);
    if (title) heading.append(el("h2", {}, words.own(title)));
    const boxes = cards.map(({ box }) => box);
    const box = el("div", {}, heading, words.prose(text), boxes);
    return { box, cards, progress: (isLast) => line.replaceChildren(bars[Number(isLast)]) };
  });
}

/** @type {(question: Question, answers: Answers, hosted?: boolean) => boolean} */
function isShown(question, answers, hosted) {
  if (isAskedOfAll(question, hosted)) return isShown(question.gates[0], answers, hosted);
  return applies(question, answers);
}

/** @type {(card: Card) => boolean} */
const isUnanswered = ({ box, fields }) =>
  !box.hidden && fields.some(({ read }) => read() === undefined);

/**
 * One person's form. `done` gets the randomized response, or nothing if their direct answers make
 * them ineligible. `render` builds the form, and builds it again for another language.
 * `back` and `finish` tell whether they could do so.
 * @type {(survey: Survey, done: (response?: object) => void) => {render: (frame: Frame) => Node[],
 * back: () => boolean, finish: () => boolean, close: () => void}}
 */
export function createForm(survey, done) {
  const summary = el("div.card.summary", { tabindex: "-1", role: "alert" });
  const forward = el("button.primary", { type: "submit" });
  const backward = el("button", { type: "button", onclick: back });
  const form = el("form", { autocomplete: "off", onsubmit, oninput, onkeydown });
  const inputs = () => [...form.querySelectorAll("input")];
  const cards = () => pages.flatMap((page) => page.cards);
  const fields = () => cards().flatMap((card) => card.fields);
  const readAll = () => new Map(fields().map(({ question, read }) => [question.id, read()]));
  let [frame, orders, pages, labels] = [];
  let [current, touched, dialling] = [0, false, false];

  function render(given) {
    const { words, hosted } = given;
    const before = inputs();
    frame = given;
    orders ??= new Map(survey.asked.map((question) => [question, optionOrder(question, hosted)]));
    pages = buildPages(frame, survey, orders);
    labels = { next: words.say("nextPage"), problems: el("h2", {}, words.say("problems")) };
    backward.textContent = words.say("back");
    const boxes = pages.map(({ box }) => box);
    form.replaceChildren(summary, ...boxes, el("div.row", {}, backward, forward), frame.closing);
    const after = inputs();
    before.forEach(
      ({ checked, value }, place) => void Object.assign(after[place], { checked, value }),
    );
    before.forEach(erase);
    show(current);
    return [frame.opening, frame.promise, form];
  }

  /** The nearest page on that side that has something for this person, or -1. */
  function neighbour(side) {
    let place = current + side;
    while (pages[place]?.cards.length && pages[place].cards.every(({ box }) => box.hidden)) {
      place += side;
    }
    return pages[place] ? place : -1;
  }

  function refresh() {
    const answers = readAll();
    for (const card of cards()) {
      card.box.hidden = !isShown(card.fields[0].question, answers, frame.hosted);
      if (card.link.parentNode && !isUnanswered(card)) card.link.remove();
    }
    if (!summary.querySelector("li")) summary.replaceChildren();
    // Until this page is answered, it may yet lead to another.
    const page = pages[current];
    const isLast = !pages[current + 1] || (neighbour(1) < 0 && !page.cards.some(isUnanswered));
    const text = isLast ? frame.label : labels.next;
    // WebKit loses a click on a button whose text is replaced in the middle of it.
    if (forward.textContent !== text) forward.textContent = text;
    page.progress(isLast);
    frame.closing.hidden = !isLast;
  }

  function show(place) {
    current = place;
    for (const page of pages) page.box.hidden = page !== pages[place];
    frame.opening.hidden = place > 0;
    frame.promise.open = !place && !survey.consent;
    backward.hidden = !place;
    summary.replaceChildren();
    refresh();
  }

  function turn(place) {
    show(place);
    form.parentNode.scrollIntoView();
    pages[place].box.firstChild.focus({ preventScroll: true });
  }

  function back() {
    const place = neighbour(-1);
    if (place >= 0) turn(place);
    return place >= 0;
  }

  function advance() {
    const wrong = pages[current].cards.filter(isUnanswered);
    if (wrong.length) {
      for (const { check } of wrong.flatMap((card) => card.fields)) check();
      const links = wrong.map(({ link }) => link);
      summary.replaceChildren(labels.problems, el("ul", {}, links));
      summary.scrollIntoView();
      summary.focus({ preventScroll: true });
      return false;
    }
    const [answers, next] = [readAll(), neighbour(1)];
    const passed = survey.sections.slice(0, next < 0 ? undefined : next);
    if (passed.some((section) => ends(survey, section, answers))) done();
    else if (next < 0) done(drawResponse(survey, answers));
    else turn(next);
    return true;
  }

  function onsubmit(event) {
    event.preventDefault();
    advance();
  }

  function oninput() {
    touched = true;
    refresh();
  }

  /** The coins are flipped only once, so Enter sends from no field but the last one's choice. */
  function onkeydown({ key, target }) {
    if (key !== "Enter" || !target.matches("input")) return true;
    const shown = pages[current].cards.filter(({ box }) => !box.hidden);
    const last = shown.flatMap((card) => card.fields).pop();
    return last.box.contains(target) && target.matches("[type=radio]:checked");
  }

  /** Whoever comes back to a page that the browser kept alive finds an empty first page. */
  function reset() {
    inputs().forEach(erase);
    for (const error of form.querySelectorAll(".error")) error.replaceChildren();
    touched = false;
    show(0);
  }

  const listeners = Object.entries({
    pagehide: reset,
    // A browser announces that it is leaving for these links, and then stays.
    click: (event) => {
      dialling = event.composedPath().some(({ href }) => /^(tel|mailto):/i.test(href));
    },
    beforeunload: (event) => {
      if (form.isConnected && touched && !dialling) event.preventDefault();
      dialling = false;
    },
  });
  for (const listener of listeners) addEventListener(...listener);

  function close() {
    for (const listener of listeners) removeEventListener(...listener);
    reset();
  }

  return { render, back, close, finish: () => neighbour(1) < 0 && advance() };
}
