import { odds, practice } from "./explain.js";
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
  const isolated = (value) =>
    value < 0 ? `\u2066${words.number(value)}\u2069` : words.number(value);
  if (type === "number") return words.say("range", { low: isolated(low), high: isolated(high) });
  return type === "checklist" ? words.say("tickAll") : "";
}

/** @type {(words: Words, question: Question, name: string) => HTMLElement} */
function controls(words, question, name) {
  const { type, optional } = question;
  const several = type === "checklist" || type === "number";
  const listed =
    { yes_no: ["yes", "no"], number: [] }[type] ?? question.options.map(({ id }) => id);
  const shared = { name: question.id, autocomplete: "off" };
  const labels = [...listed, ...(optional ? [SKIP] : [])].map((value) =>
    el(
      value === SKIP ? "label.skip" : "label",
      {},
      el("input", { ...shared, type: several ? "checkbox" : "radio", value }),
      words.answer(question, value),
    ),
  );
  const short =
    type === "scale" &&
    labels.every((label, place) => !listed[place] || label.textContent.length < 4);
  const oninput = ({ target }) => {
    const skips = (input) => input.type === "checkbox" && input.value === SKIP;
    for (const input of several ? group.querySelectorAll("input") : []) {
      if (skips(input) === skips(target)) continue;
      if (input.type === "text") input.value = "";
      else input.checked = false;
    }
  };
  const group = el(
    `div.options.${short ? "short" : type}`,
    { oninput },
    type === "number" &&
      el("input", {
        ...shared,
        type: "text",
        dir: "ltr",
        spellcheck: "false",
        inputmode: question.low >= 0 && "decimal",
        "aria-labelledby": name,
        "aria-describedby": `${name}-help`,
      }),
    labels,
  );
  return group;
}

/**
 * A question's card, and `read`, which gives its answer or else shows what is wrong.
 * @type {(words: Words, question: Question, place: number, explained: boolean) => object}
 */
function field(words, question, place, explained) {
  const name = `q${place}`;
  const error = el("p.error");
  const group = controls(words, question, name);
  const help = [question.hint && words.own(question.hint), " ", guidance(words, question)];
  const card = el(
    "fieldset.card",
    { "aria-describedby": `${name}-help`, oninput: () => error.replaceChildren() },
    el(
      "legend",
      { id: name },
      el("span.place", { "aria-hidden": "true" }, words.number(place + 1)),
      words.own(question.text),
    ),
    el("div", { id: `${name}-help` }, (help[0] || help[2]) && el("p.soft", {}, help), error),
    group,
    explained &&
      el(
        "details",
        {},
        el("summary", {}, words.say("theseOdds")),
        odds(words, question),
        practice(words, question),
      ),
  );
  const read = () => {
    const chosen = [...group.querySelectorAll(":checked")].map((input) => input.value);
    const typed = group.querySelector("[type=text]")?.value.trim();
    const number = typed && readNumber(words, typed);
    const fine = typed
      ? question.low <= number && number <= question.high
      : chosen.length || question.optional || question.type === "checklist";
    error.textContent = fine
      ? ""
      : words.say(question.type === "number" ? "badNumber" : "unanswered");
    if (fine) return typed ? number : chosen.length ? chosen : SKIP;
  };
  return { card, question, read, first: group.querySelector("input") };
}

/**
 * The questions, with the odds for each unless all are the same as the first's.
 * @type {(words: Words, survey: Survey, label: string, done: (answers: Answers) => void) => Node[]}
 */
export function questionnaire(words, { questions }, label, done) {
  const varied = new Set(questions.map((question) => odds(words, question).textContent)).size > 1;
  const fields = questions.map((question, place) => field(words, question, place, varied));
  const summary = el("div.card.summary", { tabindex: "-1", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    const answers = new Map(fields.map(({ question, read }) => [question.id, read()]));
    const links = fields
      .filter(({ question }) => answers.get(question.id) === undefined)
      .map(({ card, question, first }) => {
        const onclick = (click) => {
          click.preventDefault();
          card.scrollIntoView();
          first.focus({ preventScroll: true });
        };
        return el(
          "li",
          {},
          el("a", { href: `#${card.firstChild.id}`, onclick }, words.own(question.text)),
        );
      });
    if (!links.length) return done(answers);
    summary.replaceChildren(el("h2", {}, words.say("problems")), el("ul", {}, links));
    summary.focus();
  };
  // The coins are flipped only once, so Enter in a field must not send half-considered answers.
  const onkeydown = ({ key, target }) => key !== "Enter" || target.localName !== "input";
  return [
    el(
      "section.card.promise",
      {},
      el("h2", { tabindex: "-1" }, words.say("promise")),
      el("p", {}, words.say("how")),
      varied && el("p.soft", {}, words.say("forExample")),
      odds(words, questions[0]),
      el("details", {}, el("summary", {}, words.say("practice")), practice(words, questions[0])),
    ),
    el(
      "form",
      { autocomplete: "off", onsubmit, onkeydown },
      summary,
      fields.map(({ card }) => card),
      el("button.primary", { type: "submit" }, words.say(label)),
      el("p.soft.last", {}, words.say("sendNote")),
    ),
  ];
}
