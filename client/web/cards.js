// A card for each question, or for each grid of them.

import { complaint, controls, guidance, readAnswer } from "./controls.js";
import { below, system } from "./core/chance.js";
import { NOT_ASKED, SKIP } from "./core/questionnaire.js";
import { explain } from "./explain.js";
import { prose } from "./markdown.js";
import { mark } from "./promise.js";
import { el } from "./words.js";

/** @typedef {{question: Question, box: HTMLElement, link: HTMLElement, read: () => any,
 * check: () => boolean}} Field `check` shows what is wrong, and tells whether anything is. */

const MOST_COLUMNS = 8;

/**
 * The options as this person sees them, then the ways not to answer.
 * @type {(view: View, question: Question) => string[]}
 */
function optionOrder({ sheet, hosted }, question) {
  const { id, ids, shuffle, optional, gate } = question;
  if (!sheet.orders.has(id)) {
    const order = [];
    for (const option of ids) {
      order.splice(shuffle ? Number(below(order.length + 1, system)) : order.length, 0, option);
    }
    if (optional) order.push(SKIP);
    if (hosted && gate && !gate.direct) order.push(NOT_ASKED);
    sheet.orders.set(id, order);
  }
  return sheet.orders.get(id);
}

/** @type {(words: Words, survey: Survey, question: Question) => any} */
function marking(words, survey, { direct, scores }) {
  if (scores.length) return mark(words, "scored");
  return survey.direct.length && mark(words, direct ? "direct" : "protected");
}

/** @type {(words: Words, survey: Survey, question: Question) => HTMLElement} */
function oddsOnRequest(words, survey, question) {
  const summary = el("summary", {}, words.say("theseOdds"));
  const details = el("details", {}, summary);
  // A long survey would take seconds to work them all out beforehand.
  const fill = () => details.append(el("div", {}, explain(words, survey, question)));
  summary.addEventListener("click", fill, { once: true });
  return details;
}

/** @type {(words: Words, survey: Survey, question: Question, order: string[], style: string) => Field} */
function field(words, survey, question, order, style) {
  const id = `q${survey.asked.indexOf(question)}`;
  const error = el("p.error");
  const group = controls(words, question, id, order);
  const advice = guidance(words, question);
  const box = el(
    `fieldset${style}`,
    {
      "aria-labelledby": id, // WebKit takes no name from a legend that has no box, as in a table.
      "aria-describedby": `${id}-help`,
      oninput: () => error.replaceChildren(),
    },
    el("legend", {}, el("span", { id }, words.own(question.text))),
    el(
      "div",
      { id: `${id}-help` },
      el("div.soft", {}, prose(words, question.hint), advice && el("p", {}, advice)),
      error,
    ),
    group,
  );
  const onclick = (event) => {
    event.preventDefault();
    box.scrollIntoView({ block: "center" });
    group.querySelector("input").focus({ preventScroll: true });
  };
  const link = el("li", {}, el("a", { href: `#${id}`, onclick }, words.own(question.text)));
  const read = () => readAnswer(words, question, group);
  const check = () => {
    error.textContent = read() === undefined ? complaint(words, question) : "";
    return read() === undefined;
  };
  return { question, box, link, read, check };
}

/**
 * A card for the question that opens it. A grid is a list of its items, each with its own labelled
 * options. Where there is room, the style sheet sets it as a table under the `heads`.
 * @type {(words: Words, view: View, first: Question, withOdds: boolean) => {card: HTMLElement, fields: Field[]}}
 */
export function questionCard(words, view, first, withOdds) {
  const { survey } = view;
  const grid = survey.grids.find(({ questions }) => questions[0] === first.id);
  const items = grid ? survey.asked.filter(({ id }) => grid.questions.includes(id)) : [first];
  const order = optionOrder(view, first);
  const style = first.direct ? ".card.direct" : ".card";
  const fields = items.map((item) => field(words, survey, item, order, grid ? ".item" : style));
  let card = fields[0].box;
  if (grid) {
    const fits = order.length <= MOST_COLUMNS && !["checklist", "number"].includes(first.type);
    const heads = order.map((id) => el("span", {}, words.answer(first, id)));
    card = el(
      `fieldset${style}${fits ? ".table" : ""}`,
      {},
      el("legend", {}, words.own(grid.text)),
      el("div.soft", {}, prose(words, grid.hint)),
      fits && el("div.heads", { "aria-hidden": "true" }, el("div", {}, heads)),
      fields.map(({ box }) => box),
    );
  }
  // Items that are treated alike, such as those of one score, are marked and explained once.
  const treatment = ({ scores, channel }) =>
    scores.map(({ id }) => id).join() || channel?.odds.join();
  const isGate = survey.asked.some(({ gate }) => items.includes(gate));
  const alike = !isGate && items.every((item) => treatment(item) === treatment(first));
  for (const { question, box } of alike || first.direct
    ? [{ question: first, box: card }]
    : fields) {
    box.querySelector("legend bdi").before(marking(words, survey, question) || "");
    if (withOdds && !question.direct) box.append(oddsOnRequest(words, survey, question));
  }
  return { card, fields };
}
