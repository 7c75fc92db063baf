import { el } from "./core/dom.js";
import { NOT_ASKED, SKIP } from "./core/questionnaire.js";
import { direction, nearest } from "./languages.js";
import { blocks } from "./markdown.js";

const BLANK = /{(\w+)}/g;
const MARKS = ["direct", "protected", "scored"];

/** @type {(text: string) => string} */
const visible = (text) => text.replace(/[^\p{L}\p{N}]|\p{DI}/gu, "").toLowerCase();

/**
 * A survey can reword the interface, but not remove a mark or a figure. Its string is passed over
 * if it shows nothing, drops a figure, reverses the text or makes a direct mark read as another.
 * @type {(given: Record<string, string>, builtIn: Record<string, string>) => Record<string, string>}
 */
function usableStrings(given, builtIn) {
  const isUsable = ([key, text]) =>
    visible(text) &&
    !/[\u202d\u202e]/.test(text) &&
    (builtIn[key]?.match(BLANK) ?? []).every((blank) => text.includes(blank));
  const own = Object.fromEntries(Object.entries(given).filter(isUsable));
  const [direct, ...others] = MARKS.map((key) => visible(own[key] ?? builtIn[key]));
  if (others.includes(direct)) for (const key of MARKS) delete own[key];
  return own;
}

/** The interface's strings and the survey's wording, for a reader of one language. */
export class Words {
  /** @param {Language} language @param {Survey} [survey] */
  constructor({ tag, strings }, survey) {
    const given = survey?.strings ?? {};
    const related = Object.keys(given).filter((each) => `${tag}-`.startsWith(`${each}-`));
    const layers = related.sort().map((each) => given[each]);
    const brought = usableStrings(Object.assign({}, ...layers), strings);
    Object.assign(this, { tag, strings, brought, original: survey?.language });
    const letter = /\p{L}/u.exec(Object.values(brought).join())?.[0];
    /** The language and direction of the interface. A survey's own strings show theirs. */
    this.lang = letter ? tag : strings.tag;
    this.dir = /[\u0590-\u08ff\u{1e800}-\u{1efff}]/u.test(letter) ? "rtl" : direction(tag);
  }

  /**
   * A language may add plural forms to a string that holds {n}, such as "pictureYes.one".
   * @type {(key: string, values?: object, count?: number) => string}
   */
  say(key, values, count = values?.n) {
    const { strings, brought } = this;
    const plural = typeof count === "number" && new Intl.PluralRules(strings.tag).select(count);
    const template = brought[key] ?? strings[`${key}.${plural}`] ?? strings[key];
    const shown = (value) => (typeof value === "number" ? this.number(value) : value);
    const text = template.replace(BLANK, (_, name) => shown(values[name]));
    if (brought[key] || this.dir === direction(strings.tag)) return text;
    return text.replace(/.+/g, "\u2068$&\u2069");
  }

  /** @type {(value: number, digits?: number) => string} */
  number(value, digits = 9) {
    return value.toLocaleString(this.strings.tag, {
      maximumFractionDigits: digits,
      // The translations and scales write 0 to 9, and WebKit would mix Arabic digits in with them.
      numberingSystem: "latn",
      useGrouping: false,
    });
  }

  /** @type {(text: string | Record<string, string>) => HTMLElement} Some of the survey's wording. */
  own(text) {
    const texts = typeof text === "string" ? { [this.original]: text } : text;
    const tags = Object.keys(texts);
    const wishes = [this.tag, ...navigator.languages, this.original];
    const lang = (tags.length > 1 && nearest(wishes, tags)) || tags[0];
    // Left alone, the first letter sets the direction, which is wrong only where scripts mix.
    const mixed = /[\u0590-\u08ff]/.test(texts[lang]) && /[^\P{L}\u0590-\u08ff]/u.test(texts[lang]);
    return el("bdi", { lang, dir: mixed && direction(lang) }, texts[lang]);
  }

  /** @type {(text?: string | object) => HTMLElement | undefined} Wording that may hold Markdown. */
  prose(text) {
    if (!text) return;
    const { lang, dir, textContent } = this.own(text);
    return el("div.prose", { lang, dir: dir || "auto" }, blocks(textContent));
  }

  /** @type {(kind: string) => HTMLElement} Says how a question is treated. */
  mark(kind) {
    return el(`span.mark.${kind}`, {}, this.say(kind), " ");
  }

  /** @type {(question: Question, cell: string | number) => HTMLElement | string} */
  answer(question, cell) {
    if (cell === SKIP) return this.say("skip");
    if (cell === NOT_ASKED && question.show_if) return this.say("notAsked");
    if (question.at_least) return this.say(cell === "yes" ? "highScore" : "lowScore");
    if (question.type === "yes_no") return this.say(cell);
    if (question.type === "number")
      return el("bdi", {}, this.number(Number(Number(cell).toPrecision(7))));
    return this.own(question.options.find((option) => option.id === cell).text);
  }

  /** @type {(question: Question, cells: string[]) => any} */
  list(question, cells) {
    const parts = cells.map((cell, place) => [place && " · ", this.answer(question, cell)]);
    return cells.length ? parts : this.say("none");
  }

  /**
   * A scale of bare points, up to three of them labelled as "1: Never", fits on a line.
   * @type {(question: Question) => Map<string, string>} What each option on that line shows.
   */
  shortPoints({ type, options }) {
    const scale = type === "scale" ? options.filter(({ missing }) => !missing) : [];
    const texts = scale.map(({ text }) => this.own(text).textContent);
    const points = scale.map(({ id }, i) => (texts[i].startsWith(`${id}: `) ? id : texts[i]));
    const labels = texts.filter((text) => !points.includes(text));
    const fits = points.every((point) => point.length < 4) && labels.length <= 3;
    return new Map(fits ? scale.map(({ id }, i) => [id, points[i]]) : []);
  }

  /** @type {(question: Question) => HTMLElement | undefined} How to answer. */
  guidance(question) {
    const { type, direct, ids, low, high } = question;
    if (type === "checklist") return el("p", {}, this.say("tickAll"));
    if (type !== "number") return;
    const bound = (value) => (value < 0 ? `\u200e${this.number(value)}` : value);
    const steps = direct && ids[1] - low !== 1 && [" ", this.complaint(question)];
    return el("p", {}, this.say("range", { low: bound(low), high: bound(high) }), steps);
  }

  /** @type {(question: Question) => string} What to say where there is no answer. */
  complaint({ type, direct, ids, low }) {
    if (type !== "number") return this.say("unanswered");
    return direct ? this.say("badStep", { step: ids[1] - low }) : this.say("badNumber");
  }
}
