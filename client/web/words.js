import { NOT_ASKED, SKIP } from "./core/questionnaire.js";

/**
 * An element, named as "tag.class". Text is only ever added as text.
 * @type {(name: string, attributes?: object, ...children: any[]) => HTMLElement}
 */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[key] = value;
    else if (value) node.setAttribute(key, value);
  }
  node.append(...children.flat(9).filter(Boolean));
  return node;
}

/** @type {(tag: string) => string} */
export const base = (tag) => tag.split("-")[0];

/** @type {(tag: string) => string} */
export const direction = (tag) =>
  /^(ar|ckb|dv|fa|he|ks|prs|ps|sd|syr|ug|ur|yi)\b(?!-Latn|-Deva)|-(Arab|Hebr)/.test(tag)
    ? "rtl"
    : "ltr";

/** The interface's `strings` and the survey's wording, for a reader of language `tag`. */
export class Words {
  /** @param {string} tag @param {Record<string, string>} strings @param {Survey} [survey] */
  constructor(tag, strings, survey) {
    const brought = { ...survey?.strings?.[base(tag)], ...survey?.strings?.[tag] };
    Object.assign(this, { tag, strings, brought, original: survey?.language });
    const letter = /\p{L}/u.exec(Object.values(brought).join())?.[0];
    /** The language and direction of the interface. A survey's own strings show theirs. */
    this.lang = letter ? tag : strings.tag;
    this.dir = /[\u0590-\u08ff\u{1e800}-\u{1efff}]/u.test(letter) ? "rtl" : direction(tag);
  }

  /** @type {(key: string, values?: object) => string} */
  say(key, values) {
    const own = this.brought[key];
    const text = (own ?? this.strings[key]).replace(/{(\w+)}/g, (_, name) => values[name]);
    if (own || this.dir === direction(this.strings.tag)) return text;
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

  /** @type {(text: string | Record<string, string>) => HTMLElement} */
  own(text) {
    const texts = typeof text === "string" ? { [this.original]: text } : text;
    const tags = Object.keys(texts);
    const wishes = [this.tag, ...navigator.languages, this.original];
    const matches = wishes.flatMap((wish) => [wish, tags.find((tag) => base(tag) === base(wish))]);
    const lang = matches.find((tag) => tags.includes(tag)) ?? tags[0];
    // Left alone, the first letter sets the direction, which is wrong only where scripts mix.
    const mixed = /[\u0590-\u08ff]/.test(texts[lang]) && /[^\P{L}\u0590-\u08ff]/u.test(texts[lang]);
    return el("bdi", { lang, dir: mixed && direction(lang) }, texts[lang]);
  }

  /** @type {(question: Question, cell: string | number) => HTMLElement | string} */
  answer(question, cell) {
    if (cell === SKIP) return this.say("skip");
    if (cell === NOT_ASKED && question.show_if) return this.say("notAsked");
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
}
