// The questions, a page at a time. Every page is built at the start and is only shown or hidden,
// so turning one or taking a branch sends nothing, stores nothing and leaves no history.

import { questionCard } from "./cards.js";
import { applies, idsOf } from "./core/questionnaire.js";
import { bar } from "./explain.js";
import { prose } from "./markdown.js";
import { isUniform, promise } from "./promise.js";
import { el } from "./words.js";

/** @typedef {{page: number, orders: Map<string, string[]>, touched: boolean, refresh?: Function}}
 * Sheet What a person's form keeps when it is built again in another language. `refresh` shows the
 * follow-ups that its inputs now lead to. */
/** @typedef {{box: HTMLElement, cards: object[], fields: Field[]}} Page */

/** @type {(words: Words, view: View) => Page[]} */
function buildPages(words, view) {
  const { asked, sections, grids } = view.survey;
  const withOdds = !isUniform(words, view.survey);
  const laterItems = grids.flatMap(({ questions }) => questions.slice(1));
  const all = sections.length ? sections : [{ questions: idsOf(asked) }];
  return all.map(({ title, text, questions }, place) => {
    const openers = asked.filter(({ id }) => questions.includes(id) && !laterItems.includes(id));
    const cards = openers.map((question) => questionCard(words, view, question, withOdds));
    const step = { n: words.number(place + 1), total: words.number(all.length) };
    const progress = all.length > 1 && bar(words.say("page", step), "", (place + 1) / all.length);
    const heading = el(
      "div",
      { tabindex: "-1" },
      progress && el("div.progress", {}, progress),
      title && el("h2", {}, words.own(title)),
    );
    const box = el(
      "div",
      {},
      heading,
      prose(words, text),
      cards.map(({ card }) => card),
    );
    return { box, cards, fields: cards.flatMap(({ fields }) => fields) };
  });
}

/**
 * A host records time beside names, and time can give a branch away. So there, only direct answers
 * hide anything.
 * @type {(question: Question, answers: Answers, hosted?: boolean) => boolean}
 */
function isShown(question, answers, hosted) {
  const { gate } = question;
  return hosted && gate && !gate.direct ? isShown(gate, answers, true) : applies(question, answers);
}

/** @type {(words: Words) => {box: HTMLElement, list: (fields: Field[]) => void, mend: Function}} */
function errorSummary(words) {
  const box = el("div.card.summary", { tabindex: "-1", role: "alert" });
  let listed = [];
  const list = (fields) => {
    listed = fields;
    const links = el(
      "ul",
      {},
      fields.map(({ link }) => link),
    );
    box.replaceChildren(...(fields.length ? [el("h2", {}, words.say("problems")), links] : []));
  };
  const mend = (isOpen) => {
    for (const each of listed) if (!isOpen(each)) each.link.remove();
    listed = listed.filter(isOpen);
    if (!listed.length) list([]);
  };
  return { box, list, mend };
}

/**
 * The promise and the form. `label` names the last button.
 * @type {(words: Words, view: View, label: string, done: (answers: Answers) => void) => Node[]}
 */
export function questionForm(words, view, label, done) {
  const { survey, sheet, hosted } = view;
  const pages = buildPages(words, view);
  const fields = pages.flatMap((page) => page.fields);
  const summary = errorSummary(words);
  const opening = el("div", {}, !survey.consent && prose(words, survey.description));
  const pledge = promise(words, view);
  const forward = el("button.primary", { type: "submit" });
  const back = el(
    "button",
    { type: "button", onclick: () => turn(neighbour(-1)) },
    words.say("back"),
  );
  const note = el("p.soft.last", {}, words.say(survey.direct.length ? "sendMixed" : "sendNote"));
  const readAll = () => new Map(fields.map(({ question, read }) => [question.id, read()]));
  const isAsked = ({ box }) => !box.closest("fieldset[hidden]");
  const isUsed = (page) => !page.fields.length || page.fields.some(isAsked);

  /** The nearest page on that side that has something for this person, or -1. */
  function neighbour(side) {
    let place = sheet.page + side;
    while (pages[place] && !isUsed(pages[place])) place += side;
    return pages[place] ? place : -1;
  }

  function refresh() {
    const answers = readAll();
    for (const { card, fields } of pages.flatMap(({ cards }) => cards)) {
      card.hidden = !isShown(fields[0].question, answers, hosted);
    }
    for (const page of pages) page.box.hidden = page !== pages[sheet.page];
    const last = neighbour(1) < 0;
    const text = words.say(last ? label : "nextPage");
    // WebKit loses a click on a button whose text is replaced in the middle of it.
    if (forward.textContent !== text) forward.textContent = text;
    forward.classList.toggle("final", last);
    note.hidden = !last;
    opening.hidden = sheet.page > 0;
    back.hidden = !sheet.page;
    summary.mend((each) => isAsked(each) && each.read() === undefined);
  }

  function turn(place) {
    sheet.page = place;
    pledge.open = false;
    summary.list([]);
    refresh();
    view.root.scrollIntoView();
    pages[place].box.firstChild.focus({ preventScroll: true });
  }

  function onsubmit(event) {
    event.preventDefault();
    const next = neighbour(1);
    // An earlier page can be blank again, as leaving for another site erases it.
    for (const page of pages.slice(0, sheet.page + 1)) {
      const wrong = page.fields.filter((each) => isAsked(each) && each.check());
      if (!wrong.length) continue;
      if (page !== pages[sheet.page]) turn(pages.indexOf(page));
      summary.list(wrong);
      return summary.box.focus();
    }
    if (next < 0) done(readAll());
    else turn(next);
  }

  const oninput = () => {
    sheet.touched = true;
    refresh();
  };
  // The coins are flipped only once, so Enter sends from no field but the last one's choice.
  const onkeydown = ({ key, target }) => {
    const last = pages[sheet.page].fields.filter(isAsked).pop();
    if (key !== "Enter" || !target.matches("input")) return true;
    return last.box.contains(target) && target.matches("[type=radio]:checked");
  };
  // The second half of a double click on Next must not answer for the page after it.
  const onclick = ({ detail }) => detail < 2;
  const form = el(
    "form",
    { autocomplete: "off", onsubmit, oninput, onclick, onkeydown },
    summary.box,
    pages.map(({ box }) => box),
    el("div.row", {}, back, forward),
    note,
  );
  pledge.open = !survey.consent && !sheet.page;
  sheet.refresh = refresh;
  refresh();
  return [opening, pledge, form];
}
