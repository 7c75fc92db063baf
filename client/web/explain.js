import { decimal } from "./chance.js";
import { marked, tossPart } from "./survey.js";
import { el } from "./words.js";

/**
 * Chances out of 100, with the decimals it takes not to look certain, impossible or equal.
 * @type {(words: Words, rates: number[]) => string[]}
 */
function outOf100(words, [a, b]) {
  const digits = Math.max(0, Math.ceil(-Math.log10(100 * Math.min(1 - a, b, a - b)) - 1e-9));
  return [a, b].map((rate) => words.say("outOf", { n: words.number(100 * rate, digits) }));
}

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
    type === "number" &&
      remark(
        "rounded",
        {},
        words.list(
          question,
          question.options.map(({ id }) => id),
        ),
      ),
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
  const step = (kind, face, key, ...result) =>
    el(
      `p.step${kind}`,
      {},
      el("i", { "aria-hidden": "true" }, face),
      el("small", {}, words.say(key)),
      " ",
      el("b", {}, result),
    );
  const unused = kept && !(part.size > 1) && words.say("unused");
  const first = step("", "1", "firstCoin", words.say(kept ? "keep" : "replace"));
  const steps = {
    coins: () => [
      first,
      step(kept ? ".idle" : "", "2", "secondCoin", named([second]), unused && ` (${unused})`),
    ],
    die: () => [
      first,
      step(
        kept && unused ? ".die.idle" : ".die",
        "⁙",
        "die",
        unused || named(marks.map((mark, place) => mark && !(kept && cells[place]))),
      ),
    ],
    linked: () => [step("", "∞", "linkedCoins", words.say("flips", { d: flips, n: part.count }))],
  };
  return [
    ...(question.type === "number" ? [step("", "≈", "rounding", named(cells))] : []),
    ...steps[part.kind](),
    step(".result", "=", "recorded", named(marks)),
  ];
}

/** @type {(words: Words, question: Question) => HTMLElement} */
export function practice(words, question) {
  const { cells, low, high } = question;
  const pretends = {
    yes_no: [["yes"], ["no"]],
    checklist: [[cells[0]], []],
    number: [[0.7 * low + 0.3 * high], [high]],
  }[question.type] ?? [[cells[0]], [cells[1]]];
  const outcome = el("div", { role: "status" });
  const buttons = pretends.map((pretend) => {
    const answer = question.type === "number" ? pretend[0] : pretend;
    const onclick = () => outcome.replaceChildren(...practiceRound(words, question, answer));
    return el(
      "button",
      { type: "button", onclick },
      words.say("pretend"),
      " ",
      words.list(question, pretend),
    );
  });
  return el(
    "div.practice",
    {},
    el("p.soft", {}, words.say("practiceNote")),
    el("div.row", {}, buttons),
    outcome,
  );
}
