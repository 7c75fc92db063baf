// A question's odds, and a practice round that runs its real coins on a pretend answer.

import { decimal } from "./core/chance.js";
import { bar, el } from "./core/dom.js";
import { reach } from "./core/questionnaire.js";
import { answerOdds, marked, tossPart } from "./core/survey.js";

const FACES = { firstCoin: "1", secondCoin: "2", die: "⁙", linkedCoins: "↻" };

/**
 * Chances out of 100, with the decimals it takes not to look certain, impossible or equal.
 * @type {(words: Words, rates: number[]) => string[]}
 */
function outOf100(words, [a, b]) {
  const digits = Math.max(0, Math.ceil(-Math.log10(10 * Math.min(1 - a, b, a - b)) - 1e-9));
  return [a, b].map((rate) => words.say("outOf", { n: words.number(100 * rate, digits) }));
}

/**
 * How sure, out of 100, these odds can make someone who thought it a toss-up. It is rounded up, with
 * the decimals it takes not to look certain.
 * @type {(odds: Ratio) => number}
 */
export function mostSure([top, bottom]) {
  let scale = 1n;
  const sure = () => (100n * scale * top + top + bottom - 1n) / (top + bottom);
  while (sure() >= 100n * scale) scale *= 10n;
  return Number(sure()) / Number(scale);
}

/** @type {(question: Question) => string[]} The strings for its odds: a heading and two cases. */
function oddsKeys({ type, at_least }) {
  if (at_least) return ["oddsScore", "ifHigh", "ifLow"];
  if (type === "yes_no") return ["oddsYes", "ifYes", "ifNo"];
  return ["oddsOption", type === "number" ? "ifRounded" : "ifChosen", "ifNot"];
}

/** @type {(words: Words, question: Question) => HTMLElement} */
export function odds(words, question) {
  const { part, channel, type } = question;
  const [heading, ...cases] = oddsKeys(question);
  const figures = outOf100(words, channel.rates);
  const remark = (key, values, more) => el("p.soft", {}, words.say(key, values), " ", more);
  const times = Math.ceil(10 * decimal(channel.odds) - 1e-9) / 10;
  return el(
    "div.odds",
    {},
    type === "number" && remark("rounded", {}, words.list(question, question.ids)),
    el("p.label", {}, words.say(heading)),
    cases.map((key, row) => bar(words.say(key), figures[row], channel.rates[row])),
    part.channels.length > 1 && remark("linked", { n: part.channels.length }),
    channel.size > 1 && remark("subset", { n: channel.size, times }),
    question.optional && remark(question.exclusive ? "skipOption" : "skipNo"),
  );
}

/** @type {(words: Words, survey: Survey) => boolean} Whether one set of odds serves for all. */
export function isUniform(words, { asked, questions }) {
  const plain = asked.every((q) => !q.direct && !q.show_if && !q.scores.length);
  return plain && new Set(questions.map((q) => odds(words, q).textContent)).size === 1;
}

/**
 * The odds and a practice round for a protected question, or for the scores that an item feeds.
 * @type {(words: Words, survey: Survey, question: Question) => any[]}
 */
function explanation(words, survey, question) {
  const { scores } = question;
  const wider = reach(survey, question).length > 1;
  const n = wider && mostSure(answerOdds(survey, question));
  const about = (each) => [
    scores.length && el("p.label", {}, words.say("score"), " ", words.own(each.text)),
    odds(words, each),
    practice(words, each),
  ];
  const hidden = scores.length ? scores : [question];
  return [wider && el("p.soft", {}, words.say("reach", { n })), hidden.map(about)];
}

/** @type {(words: Words, survey: Survey, question: Question) => HTMLElement} */
export function oddsOnRequest(words, survey, question) {
  const summary = el("summary", {}, words.say("theseOdds"));
  const details = el("details", {}, summary);
  // A long survey would take seconds to work them all out beforehand.
  const fill = () => details.append(el("div", {}, explanation(words, survey, question)));
  summary.addEventListener("click", fill, { once: true });
  return details;
}

/**
 * What the real mechanism does, this once, with a pretend answer.
 * @type {(words: Words, question: Question, pretend: any) => HTMLElement[]}
 */
function practiceRound(words, question, pretend) {
  const { part, places } = question;
  const others = part.questions.map((each) => [each.id, each.type === "number" ? 0 : each.ids[0]]);
  const { marks, truths, moves } = tossPart(part, new Map([...others, [question.id, pretend]]));
  const named = (some) => words.list(question, marked(question, some));
  const steps = [];
  const step = (style, face, key, ...result) => {
    const text = [el("small", {}, words.say(key)), " ", el("b", {}, result)];
    steps.push(el(`p.step${style}`, {}, el("i", { "aria-hidden": "true" }, face), text));
  };
  if (question.type === "number") step("", "≈", "rounding", named(truths));
  for (const { key, say, marks, idle, missed } of moves) {
    const style = `${key === "die" ? ".die" : ""}${idle ? ".idle" : ""}`;
    const unused = idle && words.say("unused");
    const verdict = missed ? (places.some((place) => missed[place]) ? "change" : "keep") : say;
    if (marks) step(style, FACES[key], key, named(marks), idle && ` (${unused})`);
    else step(style, FACES[key], key, unused || words.say(verdict));
  }
  step(".result", "=", "recorded", named(marks));
  return steps;
}

/** @type {(words: Words, question: Question) => HTMLElement} */
export function practice(words, question) {
  const { type, ids, low, high } = question;
  const pretends = { checklist: [ids[0], []], number: [0.7 * low + 0.3 * high, high] };
  const outcome = el("div", { role: "status" });
  const buttons = (pretends[type] ?? ids.slice(0, 2)).map((pretend) => {
    const onclick = () => outcome.replaceChildren(...practiceRound(words, question, pretend));
    const label = [words.say("pretend"), " ", words.list(question, [pretend].flat())];
    return el("button", { type: "button", onclick }, label);
  });
  const note = el("p.soft", {}, words.say("practiceNote"));
  return el("div.practice", {}, note, el("div.row", {}, buttons), outcome);
}
