// What the page tells a person before it asks anything. Every figure comes from the real coins.

import { decimal } from "./core/chance.js";
import { el } from "./core/dom.js";
import { isUniform, mostSure, odds, practice } from "./explain.js";

/** A whole response's epsilons past which it is strong evidence, and then all but proof. */
const WEAK = 3.0001;
const NOMINAL = 8.0001;

const MOST_FIGURES = 100;

/** @type {(words: Words, key: string) => HTMLElement} */
const line = (words, key) => el("p", {}, words.say(key));

/** @type {(question: Question) => string} The sentence that describes its picture. */
function pictureKey({ type, items }) {
  if (items) return "pictureScore";
  return { yes_no: "pictureYes", number: "pictureNumber" }[type] ?? "pictureOption";
}

/**
 * The question to draw, and the `rate` at which an answer that was not given is recorded. Of the
 * questions that one sentence describes, it has the lowest rate, so that none is flattered.
 * @type {(survey: Survey) => {question: Question, rate: number, varies: boolean}}
 */
function leastCovered({ questions }) {
  const keys = questions.map(pictureKey);
  const key = keys.includes("pictureYes") ? "pictureYes" : keys[0];
  const alike = questions.filter((question) => pictureKey(question) === key);
  const channels = [...new Set(alike.map(({ channel }) => channel))];
  const rates = channels.map((channel) => (channel.overallRates?.() ?? channel.rates)[1]);
  const rate = Math.min(...rates);
  const question = alike.find(({ channel }) => channel === channels[rates.indexOf(rate)]);
  return { question, rate, varies: Math.max(...rates) > 1.1 * rate };
}

/**
 * A rate as `n` people of a `total`: the smallest crowd in which little is lost by rounding down.
 * @type {(rate: number) => {n: number, total: number}}
 */
function amongPeople(rate) {
  for (let total = 10; ; total = total === 10 ? 20 : total === 20 ? 100 : 10 * total) {
    const n = Math.floor(total * rate + 1e-6);
    const lost = total * rate - n;
    if (lost <= n / 4 && (lost < 0.5 || total >= 100)) return { n, total };
  }
}

/** @type {(words: Words, question: Question, rate: number) => HTMLElement} */
function picture(words, question, rate) {
  const { n, total } = amongPeople(rate);
  const drawn = Math.min(total, MOST_FIGURES);
  const plain = drawn - Math.floor((n * drawn) / total);
  const people = [...Array(drawn).keys()].map((place) => el(place < plain ? "i" : "i.swapped"));
  const [before, ...after] = words.say(pictureKey(question), { total, n: "\0" }, n).split("\0");
  const sentence = [before, after.map((rest) => [el("b", {}, words.number(n)), rest])];
  const crowd = el(`div.people.of-${drawn}`, { "aria-hidden": "true" }, people);
  return el("figure", {}, crowd, el("figcaption", {}, sentence));
}

/** @type {(words: Words, view: View) => any} The link's labels, which no coins cover. */
export function groupLine(words, { survey, groups = {} }) {
  const lookUp = (table = {}, key) => new Map(Object.entries(table)).get(key);
  const chips = Object.entries(groups).map(([name, label]) => {
    const text = lookUp(survey.group_text, name);
    const shown = [text?.name || name, lookUp(text?.labels, label) || label];
    return [" ", el("span.chip", {}, words.own(shown[0]), ": ", words.own(shown[1]))];
  });
  return chips.length && el("p.soft", {}, words.say("groups"), chips);
}

/** @type {(view: View) => string} The key of the sentence that says who can see what. */
function audience({ hosted, survey }) {
  if (hosted) return "keptByHost";
  if (survey.identifying) return "identifying";
  return survey.questions.length ? "whoSees" : "notKept";
}

/**
 * The key of the sentence that says what the coins do. A picture of Noes leaves a Yes unexplained,
 * so it names both, unless the survey has reworded only the general sentence.
 * @type {(words: Words, question: Question, mixed: boolean) => string}
 */
function howKey({ brought }, question, mixed) {
  const [general, yesNo] = mixed ? ["howMixed", "howYesMixed"] : ["how", "howYes"];
  const reworded = brought[general] && !brought[yesNo];
  return pictureKey(question) === "pictureYes" && !reworded ? yesNo : general;
}

/** @type {(words: Words, heading: string, weak: boolean, ...content: any[]) => HTMLDetailsElement} */
function promiseCard(words, heading, weak, ...content) {
  const summary = el("summary", { tabindex: "0" }, el("h2", {}, words.say(heading)));
  return el(`details.card.promise${weak ? ".weak" : ""}`, { open: true }, summary, content);
}

/** @type {(words: Words, mixed: boolean, n: number) => HTMLElement[]} */
function worstCase(words, mixed, n) {
  const figure = el("b", {}, words.say("outOf", { n }));
  const spread = el("p.spread", {}, el("span", {}, words.say("mostSure")), " ", figure);
  return [line(words, mixed ? "sheetMixed" : "sheet"), spread];
}

/**
 * The worst case is one tap away, or on show where it is weak. It includes the earlier waves of a
 * series that this response could be linked to.
 * @type {(words: Words, view: View) => HTMLDetailsElement}
 */
export function promise(words, view) {
  const { survey, hosted, earlierEpsilon = 0 } = view;
  const who = line(words, audience(view));
  if (!survey.questions.length) return promiseCard(words, "control", true, who);
  const earlier = BigInt(Math.round(Math.exp(earlierEpsilon) * 1e12));
  const total = [survey.odds[0] * earlier, survey.odds[1] * 10n ** 12n];
  const epsilon = Math.log(decimal(total));
  const [mixed, weak] = [survey.direct.length > 0, epsilon > WEAK];
  let heading = mixed ? "promiseMixed" : "promise";
  if (weak) heading = epsilon > NOMINAL ? "promiseLittle" : "promiseWeak";
  const { question, rate, varies } = leastCovered(survey);
  const innocent = pictureKey(question) === "pictureYes" ? "innocent" : "innocentAny";
  const n = mostSure(total);
  const series = earlierEpsilon && line(words, "series");
  who.prepend(words.say(howKey(words, question, mixed)), " ");
  const more = el(
    "details",
    {},
    el("summary", {}, words.say("more")),
    el("div.inset", {}, !weak && series, worstCase(words, mixed, n)),
    mixed && el("div.inset", {}, words.mark("direct"), line(words, "aboutDirect")),
    !hosted && line(words, "notKept"),
    varies && line(words, "pictureLeast"),
    isUniform(words, survey) && odds(words, question),
    el("p.label", {}, words.say("practice")),
    question.items && el("p", {}, words.say("score"), " ", words.own(question.text)),
    practice(words, question),
  );
  const advice = el("p", {}, !weak && words.say(innocent), " ", words.say("truthful"));
  const warning = [series, el("p.worst", {}, words.say(mixed ? "worstMixed" : "worst", { n }))];
  const body = [weak && warning, who, picture(words, question, rate), advice, more];
  return promiseCard(words, heading, weak, body);
}
