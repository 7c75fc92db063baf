// A card for each question, or for each grid of them.

import { below, system } from "./chance.js";
import { controls } from "./controls.js";
import { el } from "./dom.js";
import { NOT_ASKED, SKIP } from "./questionnaire.js";

/** @typedef {{question: Question, box: HTMLElement, read: () => any, check: () => boolean}} Field
 * `check` shows what is wrong, and tells whether anything is. */
/** @typedef {{box: HTMLElement, fields: Field[], link: HTMLElement}} Card `link` leads from the
 * list of errors to the first answer that is missing. */

const MOST_COLUMNS = 8;

/**
 * A host records time beside names, and time can give a branch away. So there, everyone is shown
 * the follow-ups of a protected question.
 * @type {(question: Question, hosted?: boolean) => boolean}
 */
export const isAskedOfAll = ({ gates }, hosted) => hosted && gates.some(({ direct }) => !direct);

/**
 * The options as this person sees them, then the ways not to answer.
 * @type {(question: Question, hosted?: boolean) => string[]}
 */
export function optionOrder(question, hosted) {
  const { ids, options, shuffle, optional } = question;
  const last = options.filter((option) => shuffle && option.last).map(({ id }) => id);
  const order = [];
  for (const id of ids.filter((each) => !last.includes(each))) {
    order.splice(shuffle ? Number(below(order.length + 1, system)) : order.length, 0, id);
  }
  return [...order, ...last, optional && SKIP, isAskedOfAll(question, hosted) && NOT_ASKED].filter(
    Boolean,
  );
}

/** @type {(words: Words, survey: Survey, question: Question) => any} */
function marking(words, survey, { direct, scores }) {
  if (scores.length) return words.mark("scored");
  return survey.direct.length && words.mark(direct ? "direct" : "protected");
}

/** @type {(words: Words, question: Question, id: string, order: string[], style: string) => Field} */
function field(words, question, id, order, style) {
  const error = el("p.error");
  const complaint = words.complaint(question);
  const { group, read } = controls(words, question, id, order);
  const advice = el("div.soft", {}, words.prose(question.hint), words.guidance(question));
  const box = el(
    `fieldset${style}`,
    {
      "aria-labelledby": id, // WebKit takes no name from a legend that has no box, as in a table.
      "aria-describedby": `${id}-help`,
      oninput: () => error.replaceChildren(),
    },
    el("legend", {}, el("span", { id }, words.own(question.text))),
    el("div", { id: `${id}-help` }, advice, error),
    group,
  );
  const check = () => {
    error.textContent = read() === undefined ? complaint : "";
    return read() === undefined;
  };
  return { question, box, read, check };
}

/**
 * A grid is a list of its items, each with its own labelled options. Where there is room, the
 * style sheet sets it as a table under the `heads`.
 * @type {(words: Words, grid: object, fields: Field[], order: string[], style: string) => HTMLElement}
 */
function gridBox(words, grid, fields, order, style) {
  const [{ question }] = fields;
  const fits = order.length <= MOST_COLUMNS && !["checklist", "number"].includes(question.type);
  const heads = fits && order.map((id) => el("span", {}, words.answer(question, id)));
  return el(
    `fieldset${style}.grid`,
    {},
    el("legend", {}, words.own(grid.text)),
    el("div.soft", {}, words.prose(grid.hint)),
    heads && el("div.heads", { "aria-hidden": "true" }, el("div", {}, heads)),
    fields.map(({ box }) => box),
  );
}

/**
 * The card that this question opens.
 * @type {(frame: Frame, survey: Survey, first: Question, order: string[]) => Card}
 */
export function questionCard({ words, explain, hosted }, survey, first, order) {
  const { asked, grids } = survey;
  const grid = grids.find(({ questions }) => questions[0] === first.id);
  const items = grid ? asked.filter(({ id }) => grid.questions.includes(id)) : [first];
  const style = first.direct ? ".card.direct" : ".card";
  const fields = items.map((item) =>
    field(words, item, `q${asked.indexOf(item)}`, order, grid ? ".item" : style),
  );
  const box = grid ? gridBox(words, grid, fields, order, style) : fields[0].box;
  if (isAskedOfAll(first, hosted)) {
    box.querySelector(".soft").append(el("p", {}, words.say("askedOfAll")));
  }
  // Items that are treated alike, such as those of one score, are marked and explained once.
  const treatment = ({ scores, channel }) =>
    scores.map(({ id }) => id).join() || channel?.odds.join();
  const isGate = asked.some(({ gates }) => gates.some((gate) => items.includes(gate)));
  const alike = !isGate && items.every((item) => treatment(item) === treatment(first));
  for (const each of alike || first.direct ? [{ question: first, box }] : fields) {
    each.box.querySelector("legend bdi").before(marking(words, survey, each.question) || "");
    each.box.append(explain(each.question) || "");
  }
  const onclick = (event) => {
    event.preventDefault();
    const missing = fields.find(({ read }) => read() === undefined).box;
    missing.scrollIntoView({ block: grid ? "center" : "start" });
    missing.querySelector("input").focus({ preventScroll: true });
  };
  const link = el("li", {}, el("a", { href: "#", onclick }, words.own((grid ?? first).text)));
  return { box, fields, link };
}
