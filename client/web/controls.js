// The inputs of one question, and the true answer that they hold.

import { SKIP } from "./core/questionnaire.js";
import { el } from "./words.js";

/**
 * The number that was typed, or NaN. "1,000" could mean 1 or 1000, so it is no number where
 * the reader's language groups digits that way.
 * @type {(words: Words, typed: string) => number}
 */
function readNumber(words, typed) {
  const text = typed
    .normalize("NFKC")
    .trim()
    .replace(/[٠-٩۰-۹]/g, (digit) => digit.charCodeAt(0) % 16)
    .replace("−", "-");
  const grouped = /^-?[1-9]\d{0,2}([.,])\d{3}$/.exec(text);
  if (grouped && !words.number(0.5).includes(grouped[1])) return NaN;
  return /^-?\d*[.,٫]?\d+$/.test(text) ? Number(text.replace(/[,٫]/, ".")) : NaN;
}

/** @type {(words: Words, question: Question) => string} */
export function guidance(words, question) {
  const { type, direct, ids, low, high } = question;
  if (type !== "number") return type === "checklist" ? words.say("tickAll") : "";
  const bound = (value) => (value < 0 ? `\u200e${words.number(value)}` : words.number(value));
  const range = words.say("range", { low: bound(low), high: bound(high) });
  return direct && ids[1] - low !== 1 ? `${range} ${complaint(words, question)}` : range;
}

/** @type {(input: HTMLInputElement) => void} */
export function erase(input) {
  if (input.type === "text") input.value = "";
  input.checked = false;
}

/**
 * A scale of bare points, up to three of them labelled as "1: Never", fits on a line.
 * @type {(words: Words, question: Question) => string[] | undefined} What each box then shows.
 */
function shortPoints(words, { type, options }) {
  const texts = options.map(({ text }) => words.own(text).textContent);
  const points = options.map(({ id }, i) => (texts[i].startsWith(`${id}: `) ? id : texts[i]));
  const fits = points.every((point) => point.length < 4);
  const labels = texts.filter((text) => !points.includes(text));
  if (type === "scale" && fits && labels.length <= 3) return points;
}

/**
 * `order` has the options' ids as they are shown, then any ways not to answer.
 * @type {(words: Words, question: Question, legend: string, order: string[]) => HTMLElement}
 */
export function controls(words, question, legend, order) {
  const { type, ids } = question;
  const several = type === "checklist" || type === "number";
  const points = shortPoints(words, question);
  const key = el("p.key.soft", { "aria-hidden": "true" });
  // Without autocomplete="off", a browser saves true answers with its history.
  const input = (more) => el("input", { name: question.id, autocomplete: "off", ...more });
  const option = (value, style = "") => {
    const box = input({ type: several ? "checkbox" : "radio", value });
    const text = el("span", {}, words.answer(question, value));
    const point = points?.[ids.indexOf(value)];
    if (!point || point === text.textContent) return el(`label${style}`, {}, box, text);
    box.setAttribute("aria-label", text.textContent);
    key.append(text);
    return el("label", {}, box, el("span", {}, point));
  };
  const typing = {
    type: "text",
    dir: "ltr",
    spellcheck: "false",
    inputmode: question.low >= 0 && "decimal", // That keypad has no minus sign.
    "aria-labelledby": legend,
    "aria-describedby": `${legend}-help`,
  };
  const offered = order.slice(0, ids.length);
  const answers = type === "number" ? [input(typing)] : offered.map((id) => option(id));
  const skips = order.slice(ids.length).map((id) => option(id, ".skip"));
  const oninput = ({ target }) => {
    const others = skips.includes(target.parentNode) ? [...answers, ...skips] : skips;
    for (const other of others) if (other !== target.parentNode) erase(other.control ?? other);
  };
  const shown = points ? [el("div.short", {}, answers), key] : answers;
  return el(`div.options.${type}`, { oninput }, shown, skips);
}

/**
 * The true answer in these controls, or undefined where it is missing or mistyped.
 * @type {(words: Words, question: Question, group: HTMLElement) => any}
 */
export function readAnswer(words, question, group) {
  const typed = group.querySelector("[type=text]")?.value.trim();
  if (typed) {
    const number = readNumber(words, typed);
    if (question.direct) return question.ids.find((id) => Number(id) === number);
    return question.low <= number && number <= question.high ? number : undefined;
  }
  const chosen = [...group.querySelectorAll(":checked")].map((input) => input.value);
  if (question.type === "checklist") return chosen;
  return chosen[0] ?? (question.optional ? SKIP : undefined);
}

/** @type {(words: Words, question: Question) => string} What to say where there is no answer. */
export function complaint(words, { type, direct, ids, low }) {
  if (type !== "number") return words.say("unanswered");
  if (!direct) return words.say("badNumber");
  return words.say("badStep", { step: words.number(ids[1] - low) });
}
