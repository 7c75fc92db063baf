// What the page tells a person before it asks anything. Every figure comes from the real coins.

import { decimal } from "./core/chance.js";
import { bar, mostSure, odds, practice } from "./explain.js";
import { el } from "./words.js";

/** Whole-sheet epsilons past which a report is strong evidence, and then all but proof. */
const WEAK = 3.0001;
const NOMINAL = 8.0001;

/** @type {(words: Words, kind: string) => HTMLElement} Says how a question is treated. */
export const mark = (words, kind) => el(`span.mark.${kind}`, {}, words.say(kind), " ");

/** @type {(words: Words, survey: Survey) => boolean} Whether one set of odds serves for all. */
export function isUniform(words, { asked, questions }) {
  const plain = asked.every((q) => !q.direct && !q.show_if && !q.scores.length);
  return plain && new Set(questions.map((q) => odds(words, q).textContent)).size === 1;
}

/** @type {(words: Words, view: View) => any} The link's labels, which no coins cover. */
function groupLine(words, { survey, groups = {} }) {
  const lookUp = (table = {}, key) => new Map(Object.entries(table)).get(key);
  const chips = Object.entries(groups).map(([name, label]) => {
    const text = lookUp(survey.group_text, name);
    const shown = [text?.name || name, lookUp(text?.labels, label) || label];
    return [" ", el("span.chip", {}, words.own(shown[0]), ": ", words.own(shown[1]))];
  });
  return chips.length && el("p.soft", {}, words.say("groups"), chips);
}

/** @type {(words: Words, view: View) => HTMLDetailsElement} */
export function promise(words, view) {
  const { survey, hosted } = view;
  const { epsilon, questions } = survey;
  const mixed = survey.direct.length > 0;
  const line = (key, values) => el("p", {}, words.say(key, values));
  const point = (key) => el("li", {}, words.say(key));
  let heading = mixed ? "promiseMixed" : "promise";
  if (epsilon > WEAK) heading = epsilon > NOMINAL ? "promiseLittle" : "promiseWeak";
  const n = mostSure(words, survey.odds);
  const sure = 1 / (1 + 1 / decimal(survey.odds));
  const example = questions.find(({ type }) => type === "yes_no") ?? questions[0];
  return el(
    `details.card.promise${epsilon > WEAK ? ".weak" : ""}`,
    { open: true },
    el("summary", { tabindex: "0" }, el("h2", {}, words.say(heading))),
    line(mixed ? "howMixed" : "how"),
    el(
      "ul",
      {},
      epsilon <= NOMINAL && point("innocent"),
      point(hosted ? "keptByHost" : "notKept"),
      point("truthful"),
    ),
    mixed && el("div.inset", {}, mark(words, "direct"), line("aboutDirect")),
    el(
      "div.inset",
      {},
      line(mixed ? "sheetMixed" : "sheet"),
      bar(words.say("mostSure"), words.say("outOf", { n }), sure),
    ),
    groupLine(words, view),
    el(
      "details",
      {},
      el("summary", {}, words.say("practice")),
      isUniform(words, survey) && odds(words, example),
      practice(words, example),
    ),
  );
}
