import { decimal } from "./chance.js";
import { marked, tossPart } from "./survey.js";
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

/** @type {(question: Question) => number} The most that a report shifts odds on one answer. */
export const exposure = ({ channel }) => decimal(channel.odds);

/** @type {(words: Words, question: Question) => HTMLElement} */
export function odds(words, question) {
  const { part, channel, type } = question;
  const yesNo = type === "yes_no";
  const cases = yesNo ? ["ifYes", "ifNo"] : [type === "number" ? "ifRounded" : "ifChosen", "ifNot"];
  const bars = outOf100(words, channel.rates).map((figure, row) => {
    const bar = el("p.bar", {}, el("span", {}, words.say(cases[row])), " ", el("b", {}, figure));
    bar.style.setProperty("--share", `${100 * channel.rates[row]}%`);
    return bar;
  });
  const remark = (key, values, more) => el("p.soft", {}, words.say(key, values), " ", more);
  const times = words.number(Math.ceil(10 * exposure(question) - 1e-9) / 10);
  return el(
    "div.odds",
    {},
    type === "number" && remark("rounded", {}, words.list(question, question.ids)),
    el("p.label", {}, words.say(yesNo ? "oddsYes" : "oddsOption")),
    bars,
    part.channels.length > 1 && remark("linked", { n: part.channels.length }),
    channel.size > 1 && remark("subset", { n: channel.size, times }),
    question.optional && remark(question.exclusive ? "skipOption" : "skipNo"),
  );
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
