import { decimal } from "./core/chance.js";
import { reach } from "./core/questionnaire.js";
import { answerOdds, marked, tossPart } from "./core/survey.js";
import { el } from "./words.js";

const FACES = { firstCoin: "1", secondCoin: "2", die: "⁙", linkedCoins: "∞" };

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
 * @type {(words: Words, odds: Ratio) => string}
 */
export function mostSure(words, [top, bottom]) {
  let scale = 1n;
  const sure = () => (100n * scale * top + top + bottom - 1n) / (top + bottom);
  while (sure() >= 100n * scale) scale *= 10n;
  return words.number(Number(sure()) / Number(scale));
}

/** @type {(label: string, figure: string, share: number) => HTMLElement} */
export function bar(label, figure, share) {
  const line = el("p.bar", {}, el("span", {}, label), " ", el("b", {}, figure));
  line.style.setProperty("--share", `${100 * share}%`);
  return line;
}

/** @type {(words: Words, question: Question) => HTMLElement} */
export function odds(words, question) {
  const { part, channel, type } = question;
  const yesNo = type === "yes_no";
  const cases = yesNo ? ["ifYes", "ifNo"] : [type === "number" ? "ifRounded" : "ifChosen", "ifNot"];
  const figures = outOf100(words, channel.rates);
  const remark = (key, values, more) => el("p.soft", {}, words.say(key, values), " ", more);
  const times = words.number(Math.ceil(10 * decimal(channel.odds) - 1e-9) / 10);
  return el(
    "div.odds",
    {},
    type === "number" && remark("rounded", {}, words.list(question, question.ids)),
    el("p.label", {}, words.say(yesNo ? "oddsYes" : "oddsOption")),
    cases.map((key, row) => bar(words.say(key), figures[row], channel.rates[row])),
    part.channels.length > 1 && remark("linked", { n: part.channels.length }),
    channel.size > 1 && remark("subset", { n: channel.size, times }),
    question.optional && remark(question.exclusive ? "skipOption" : "skipNo"),
  );
}

/**
 * The odds and a practice round for a protected question, or for the scores that an item feeds.
 * @type {(words: Words, survey: Survey, question: Question) => any[]}
 */
export function explain(words, survey, question) {
  const { scores } = question;
  const hidden = scores.length ? scores : [question];
  const wider = reach(survey, question).length > 1;
  const n = wider && mostSure(words, answerOdds(survey, question));
  const about = (each) => [
    scores.length && el("p.label", {}, words.say("score"), " ", words.own(each.text)),
    odds(words, each),
    practice(words, each),
  ];
  return [wider && el("p.soft", {}, words.say("reach", { n })), hidden.map(about)];
}

/**
 * What the real mechanism does, this once, with a pretend answer.
 * @type {(words: Words, question: Question, pretend: any) => HTMLElement[]}
 */
function practiceRound(words, question, pretend) {
  const { part } = question;
  const others = part.questions.map((each) => [each.id, each.type === "number" ? 0 : each.ids[0]]);
  const { marks, truths, moves } = tossPart(part, new Map([...others, [question.id, pretend]]));
  const named = (some) => words.list(question, marked(question, some));
  const steps = [];
  const step = (style, face, key, ...result) => {
    const text = [el("small", {}, words.say(key)), " ", el("b", {}, result)];
    steps.push(el(`p.step${style}`, {}, el("i", { "aria-hidden": "true" }, face), text));
  };
  if (question.type === "number") step("", "≈", "rounding", named(truths));
  for (const { key, say, values, marks, idle } of moves) {
    const style = `${key === "die" ? ".die" : ""}${idle ? ".idle" : ""}`;
    const unused = idle && words.say("unused");
    if (marks) step(style, FACES[key], key, named(marks), idle && ` (${unused})`);
    else step(style, FACES[key], key, unused || words.say(say, values));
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
