// The inputs of one question, and the true answer that they hold. All wording is looked up while
// they are built, so `words` learns nothing from what is asked of it.

import { el } from "./dom.js";
import { SKIP } from "./questionnaire.js";

const DIGIT = /\p{Nd}/gu;

/** @type {(digit: string) => number} Every script has its digits in a row, from 0 to 9. */
function digitValue(digit) {
  const before = String.fromCodePoint(digit.codePointAt(0) - 1);
  return before.match(DIGIT) ? (digitValue(before) + 1) % 10 : 0;
}

/**
 * The number that was typed, or NaN. "1,000" could mean 1 or 1000, so it is no number where
 * the reader's language groups digits that way. `half` is 0.5 in that language.
 * @type {(typed: string, half: string) => number}
 */
function readNumber(typed, half) {
  const text = typed.normalize("NFKC").replace(DIGIT, digitValue).replace("−", "-");
  const grouped = /^-?[1-9]\d{0,2}([.,])\d{3}$/.exec(text);
  if (grouped && !half.includes(grouped[1])) return NaN;
  return /^-?\d*[.,٫]?\d+$/.test(text) ? Number(text.replace(/[,٫]/, ".")) : NaN;
}

/** @type {(question: Question, group: HTMLElement, half: string) => any} */
function readAnswer(question, group, half) {
  const typed = group.querySelector("[type=text]")?.value.trim();
  if (typed) {
    const number = readNumber(typed, half);
    if (question.direct) return question.ids.find((id) => Number(id) === number);
    return question.low <= number && number <= question.high ? number : undefined;
  }
  const chosen = [...group.querySelectorAll(":checked")].map((input) => input.value);
  if (question.type === "checklist") return chosen;
  return chosen[0] ?? (question.optional ? SKIP : undefined);
}

/** @type {(input: HTMLInputElement) => void} */
export function erase(input) {
  if (input.type === "text") input.value = "";
  input.checked = false;
}

/**
 * `order` has the options' ids as they are shown, then any ways not to answer. `read` gives the
 * true answer, or undefined where it is missing or mistyped.
 * @type {(words: Words, question: Question, legend: string, order: string[]) => {group: HTMLElement, read: () => any}}
 */
export function controls(words, question, legend, order) {
  const { type, ids, options } = question;
  const several = type === "checklist" || type === "number";
  const points = words.shortPoints(question);
  const key = el("p.key.soft", { "aria-hidden": "true" });
  // Without autocomplete="off", a browser saves true answers with its history.
  const input = (more) => el("input", { name: question.id, autocomplete: "off", ...more });
  const option = (value) => {
    const box = input({ type: several ? "checkbox" : "radio", value });
    const text = el("span", {}, words.answer(question, value));
    const point = points.get(value);
    if (!point || point === text.textContent) {
      return el(ids.includes(value) ? "label" : "label.skip", {}, box, text);
    }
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
  const inLine = order.filter((id) => points.has(id));
  const listed =
    type === "number" ? order.slice(ids.length) : order.filter((id) => !points.has(id));
  const standsAlone = ({ type, value }) =>
    type === "checkbox" &&
    (!ids.includes(value) || options.some(({ id, exclusive }) => exclusive && id === value));
  const oninput = ({ target }) => {
    for (const other of group.querySelectorAll("input")) {
      if (other !== target && (standsAlone(target) || standsAlone(other))) erase(other);
    }
  };
  const group = el(
    `div.options.${type}`,
    { oninput },
    type === "number" && input(typing),
    inLine.length && [el("div.short", {}, inLine.map(option)), key],
    listed.map(option),
  );
  const half = words.number(0.5);
  return { group, read: () => readAnswer(question, group, half) };
}
