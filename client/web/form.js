import { exposure, odds, practice } from "./explain.js";
import { SKIP } from "./survey.js";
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
function guidance(words, { type, low, high }) {
  const bound = (value) => (value < 0 ? `\u200e${words.number(value)}` : words.number(value));
  if (type === "number") return words.say("range", { low: bound(low), high: bound(high) });
  return type === "checklist" ? words.say("tickAll") : "";
}

/** @type {(input: HTMLInputElement) => void} */
export function erase(input) {
  if (input.type === "text") input.value = "";
  input.checked = false;
}

/** @type {(words: Words, question: Question, legend: string) => HTMLElement} */
function controls(words, question, legend) {
  const { type, ids, optional } = question;
  const several = type === "checklist" || type === "number";
  // Without autocomplete="off", a browser saves true answers with its history.
  const input = (more) => el("input", { name: question.id, autocomplete: "off", ...more });
  const option = (value) => {
    const box = input({ type: several ? "checkbox" : "radio", value });
    return el(value === SKIP ? "label.skip" : "label", {}, box, words.answer(question, value));
  };
  const typing = {
    type: "text",
    dir: "ltr",
    spellcheck: "false",
    inputmode: question.low >= 0 && "decimal", // That keypad has no minus sign.
    "aria-labelledby": legend,
    "aria-describedby": `${legend}-help`,
  };
  const answers = type === "number" ? [input(typing)] : ids.map(option);
  const skip = optional && option(SKIP);
  const oninput = ({ target }) => {
    const others = target === skip.firstChild ? answers : [skip];
    for (const other of others) erase(other.control ?? other);
  };
  const short = type === "scale" && answers.every((label) => label.textContent.length < 4);
  return el(
    `div.options.${type}`,
    { oninput: skip && oninput },
    short ? el("div.short", {}, answers) : answers,
    skip,
  );
}

/**
 * The true answer in these controls, or undefined where it is missing or mistyped.
 * @type {(words: Words, question: Question, group: HTMLElement) => any}
 */
function readAnswer(words, question, group) {
  const typed = group.querySelector("[type=text]")?.value.trim();
  if (typed) {
    const number = readNumber(words, typed);
    return question.low <= number && number <= question.high ? number : undefined;
  }
  const chosen = [...group.querySelectorAll(":checked")].map((input) => input.value);
  if (question.type === "checklist") return chosen;
  return chosen[0] ?? (question.optional ? SKIP : undefined);
}

/**
 * A question's `card`, a `link` to it, and `read`, which also shows what is wrong.
 * @type {(words: Words, question: Question, place: number, first?: Question) => object}
 */
function field(words, question, place, first) {
  const id = `q${place}`;
  const error = el("p.error");
  const group = controls(words, question, id);
  const number = el("span.place", { "aria-hidden": "true" }, words.number(place + 1));
  const help = [question.hint && words.own(question.hint), " ", guidance(words, question)];
  const summary = el("summary", {}, words.say("theseOdds"));
  // The odds at the top of the page must not stand in for much weaker ones.
  const open = first && exposure(question) > 1.5 * exposure(first);
  const card = el(
    "fieldset.card",
    { "aria-describedby": `${id}-help`, oninput: () => error.replaceChildren() },
    el("legend", { id }, number, words.own(question.text)),
    el("div", { id: `${id}-help` }, (help[0] || help[2]) && el("p.soft", {}, help), error),
    group,
    first && el("details", { open }, summary, odds(words, question), practice(words, question)),
  );
  const onclick = (event) => {
    event.preventDefault();
    card.scrollIntoView();
    group.querySelector("input").focus({ preventScroll: true });
  };
  const read = () => {
    const answer = readAnswer(words, question, group);
    const problem = question.type === "number" ? "badNumber" : "unanswered";
    error.textContent = answer === undefined ? words.say(problem) : "";
    return answer;
  };
  const link = el("li", {}, el("a", { href: `#${id}`, onclick }, words.own(question.text)));
  return { card, link, read };
}

/** @type {(words: Words, first: Question, varied: boolean) => HTMLElement} */
function promise(words, first, varied) {
  return el(
    "section.card.promise",
    {},
    el("h2", { tabindex: "-1" }, words.say("promise")),
    el("p", {}, words.say("how")),
    odds(words, first),
    varied && el("p.soft", {}, words.say("forExample")),
    el("details", {}, el("summary", {}, words.say("practice")), practice(words, first)),
  );
}

/**
 * The questions, with the odds for each unless all are the same as the first's.
 * @type {(words: Words, survey: Survey, label: string, done: (answers: Answers) => void) => Node[]}
 */
export function questionnaire(words, { questions }, label, done) {
  const varied = new Set(questions.map((question) => odds(words, question).textContent)).size > 1;
  const first = varied && questions[0];
  const fields = questions.map((question, place) => field(words, question, place, first));
  const summary = el("div.card.summary", { tabindex: "-1", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    const answers = fields.map(({ read }) => read());
    const links = fields.map(({ link }, place) => answers[place] === undefined && link);
    if (!links.some(Boolean)) return done(new Map(questions.map(({ id }, i) => [id, answers[i]])));
    summary.replaceChildren(el("h2", {}, words.say("problems")), el("ul", {}, links));
    summary.focus();
  };
  // The coins are flipped only once, so Enter sends from no field but the last one's choice.
  const onkeydown = ({ key, target }) =>
    key !== "Enter" ||
    !target.matches("input") ||
    target.matches("fieldset:last-of-type [type=radio]:checked");
  const form = el(
    "form",
    { autocomplete: "off", onsubmit, onkeydown },
    summary,
    fields.map(({ card }) => card),
    el("button.primary", { type: "submit" }, words.say(label)),
    el("p.soft.last", {}, words.say("sendNote")),
  );
  return [promise(words, questions[0], varied), form];
}
