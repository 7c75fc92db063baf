import { decimal } from "./chance.js";
import { marked, tossPart } from "./survey.js";
import { el } from "./words.js";

/**
 * Chances out of 100, with the decimals it takes not to look certain, impossible or equal.
 * @type {(words: Words, rates: number[]) => string[]}
 */
function outOf100(words, [a, b]) {
  const digits = Math.max(0, Math.ceil(-Math.log10(10 * Math.min(1 - a, b, a - b)) - 1e-9));
  return [a, b].map((rate) => words.say("outOf", { n: words.number(100 * rate, digits) }));
}

/** @type {(question: Question) => number} The most that a report shifts odds on one answer. */
export const exposure = ({ part }) =>
  part.kind === "linked" ? part.rates[0] / part.rates[1] : decimal(part.odds);

/** @type {(words: Words, question: Question) => HTMLElement} */
export function odds(words, question) {
  const { part, type } = question;
  const yesNo = type === "yes_no";
  const cases = yesNo ? ["ifYes", "ifNo"] : [type === "number" ? "ifRounded" : "ifChosen", "ifNot"];
  const bars = outOf100(words, part.rates).map((figure, row) => {
    const bar = el("p.bar", {}, el("span", {}, words.say(cases[row])), " ", el("b", {}, figure));
    bar.style.setProperty("--share", `${100 * part.rates[row]}%`);
    return bar;
  });
  const remark = (key, values, more) => el("p.soft", {}, words.say(key, values), " ", more);
  const times = words.number(Math.ceil(10 * decimal(part.odds) - 1e-9) / 10);
  return el(
    "div.odds",
    {},
    type === "number" && remark("rounded", {}, words.list(question, question.ids)),
    el("p.label", {}, words.say(yesNo ? "oddsYes" : "oddsOption")),
    bars,
    part.kind === "linked" && part.count > 1 && remark("linked", { n: part.count }),
    part.kind === "die" && part.size > 1 && remark("subset", { n: part.size, times }),
    question.optional && remark(question.exclusive ? "skipOption" : "skipNo"),
  );
}

/**
 * What the real mechanism does, this once, with a pretend answer.
 * @type {(words: Words, question: Question, pretend: any) => HTMLElement[]}
 */
function practiceRound(words, question, pretend) {
  const { part } = question;
  const { marks, cells, kept, second, flips } = tossPart(part, new Map([[question.id, pretend]]));
  const named = (some) => words.list(question, marked(question, some));
  const steps = [];
  const step = (style, face, key, ...result) => {
    const text = [el("small", {}, words.say(key)), " ", el("b", {}, result)];
    steps.push(el(`p.step${style}`, {}, el("i", { "aria-hidden": "true" }, face), text));
  };
  const unused = kept && (part.size ?? 1) === 1 && words.say("unused");
  const idle = unused ? ".idle" : "";
  const rolled = marks.map((mark, place) => mark && !(kept && cells[place]));
  if (question.type === "number") step("", "≈", "rounding", named(cells));
  if (part.kind !== "linked") step("", "1", "firstCoin", words.say(kept ? "keep" : "replace"));
  else step("", "∞", "linkedCoins", words.say("flips", { d: flips, n: part.count }));
  if (part.kind === "coins") step(idle, "2", "secondCoin", named([second]), idle && ` (${unused})`);
  if (part.kind === "die") step(`.die${idle}`, "⁙", "die", unused || named(rolled));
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
