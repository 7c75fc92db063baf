import { erase } from "./controls.js";
import { questionForm } from "./form.js";
import { prose } from "./markdown.js";
import { promise } from "./promise.js";
import { base, el, Words } from "./words.js";

/** @typedef {{tag: string, strings: object, names: object, load: (tag: string) => any}} Language */

/** @type {(tag: string) => string} */
function languageName(tag) {
  try {
    return new Intl.DisplayNames(tag, { type: "language" }).of(tag);
  } catch {
    return tag;
  }
}

/**
 * A survey that brings its own strings starts in its own language, unless it has the reader's.
 * @type {(language: Language, definition: object, query: URLSearchParams) => Language}
 */
export function startingLanguage(language, { language: own, languages, strings }, query) {
  const keep = !strings?.[own] || query.has("lang");
  if (keep || languages?.some((tag) => base(tag) === base(language.tag))) return language;
  return { ...language, tag: own };
}

/** @type {(style: string, heading: string, ...content: any[]) => HTMLElement} */
const card = (style, heading, ...content) =>
  el(`section.card${style}`, {}, el("h2", { tabindex: "-1" }, heading), content);

/**
 * It ignores the second half of a double click, which was meant for the screen before.
 * @type {(label: string, act: Function, style?: string) => HTMLElement}
 */
const button = (label, act, style = "") =>
  el(`button${style}`, { type: "button", onclick: ({ detail }) => detail < 2 && act() }, label);

/**
 * Shows one screen at a time inside `root`, under the survey's title. It is `hosted` in another
 * platform's form, and `shared` where people take turns.
 */
export class View {
  /** @param {HTMLElement} root @param {Language} language @param {HTMLElement} [page] */
  constructor(root, language, page) {
    Object.assign(this, { root, language, page, chosen: language, notes: new Map() });
    this.board = el("div", { role: "status" });
    // The back button must not bring true answers back.
    addEventListener("pagehide", () => {
      this.inputs.forEach(erase);
      this.sheet?.refresh();
    });
    addEventListener("beforeunload", (event) => {
      if (root.isConnected && this.inputs.length && this.sheet.touched) event.preventDefault();
    });
  }

  get words() {
    return new Words(this.chosen.tag, this.chosen.strings, this.survey);
  }

  get inputs() {
    return [...this.root.querySelectorAll("input")];
  }

  /** The survey's languages, and the one that the page began in. @returns {HTMLElement | undefined} */
  menu() {
    const { names } = this.language;
    const tags = [...new Set([...(this.survey?.languages ?? []), this.language.tag])];
    if (tags.length < 2) return;
    const options = tags.map((tag) => {
      const selected = tag === this.chosen.tag;
      return el("option", { value: tag, lang: tag, selected }, names[tag] ?? languageName(tag));
    });
    const onchange = ({ target }) => this.translate(target.value);
    return el("select", { "aria-label": this.words.say("chooseLanguage"), onchange }, options);
  }

  /** Keeps the answers so far. @type {(tag: string) => Promise<void>} */
  async translate(tag) {
    const { names, load } = this.language;
    const nearest = [tag, base(tag), "en"].find((known) => names[known]);
    const loaded = await load(nearest).catch(() => {});
    this.chosen = { tag, strings: { ...this.chosen.strings, ...loaded } };
    const before = this.inputs;
    this.render();
    // A host that loads Prototype has another Array.entries.
    this.inputs.forEach((input, place) => {
      Object.assign(input, { checked: before[place].checked, value: before[place].value });
    });
    this.sheet?.refresh();
    this.root.querySelector("select").focus();
    if (!this.page || this.shared) return;
    // With the choice in the address, a reload keeps it.
    const url = new URL(location);
    url.searchParams.set("lang", tag);
    history.replaceState(null, "", url);
  }

  forgetLanguage() {
    this.chosen = this.language;
  }

  render() {
    const { words, survey, root, page } = this;
    const title = survey && el(page ? "h1" : "h2.title", {}, words.own(survey.title));
    root.lang = words.lang;
    root.dir = words.dir;
    if (page) Object.assign(page, { lang: words.tag, dir: root.dir });
    if (page && title) document.title = title.textContent;
    this.note();
    root.replaceChildren(
      el("header", {}, el("div.top", {}, el("span.coins"), this.menu()), title),
      this.board,
      ...this.screen(words),
    );
    if (this.asking && this.clear) root.append(button(words.say("clear"), this.clear, ".clear"));
  }

  /** @type {(screen: (words: Words) => Node[], asking?: boolean) => void} */
  show(screen, asking) {
    const later = this.screen;
    Object.assign(this, { screen, asking, told: "" });
    this.render();
    if (later) this.focus();
  }

  focus() {
    this.root.scrollIntoView();
    this.root.querySelector("[tabindex]:not([hidden] *)").focus({ preventScroll: true });
  }

  /**
   * A line that stays above every screen, until its `values` are false.
   * @type {(key?: string, values?: object | boolean) => void}
   */
  note(key, values) {
    if (values === false) this.notes.delete(key);
    else if (key) this.notes.set(key, values);
    this.board.replaceChildren(
      ...[...this.notes].map((note) => el(`p.note.is-${note[0]}`, {}, this.words.say(...note))),
    );
  }

  /** @type {(key: string, kind?: string, more?: (words: Words) => any) => void} */
  tell(key, kind = /^(send|retry)ing$/.test(key) ? "busy" : "stop", more = () => {}) {
    if (key === this.told) return;
    this.show((words) => {
      const [heading, detail] = words.say(key).split("\n");
      return [card(`.message.${kind}`, heading, detail && el("p", {}, detail), more(words))];
    });
    this.told = key;
  }

  /**
   * Shows a receipt. Settles when its `button`, if it has one, starts a new turn.
   * @type {(key: string, receipt: object, fresh?: boolean) => Promise<void>}
   */
  thank(key, { completion_code: code, completion_url: url, button: label }, fresh) {
    return new Promise((resolve) => {
      this.tell(key, "done", (words) => [
        code && [el("p.label", {}, words.say("code")), el("p.code", {}, el("bdi", {}, code))],
        /^https?:/i.test(url) &&
          el("a.primary", { href: url, rel: "noreferrer" }, words.say("continue")),
        label && button(words.say(label), () => resolve(this.forgetLanguage()), ".primary"),
      ]);
      if (fresh && !code) this.root.querySelector("a")?.click();
    });
  }

  /** Someone has drawn on this device. @type {(key: string) => Promise<boolean>} */
  isSamePerson(key) {
    this.told = "";
    return new Promise((resolve) => {
      this.tell(key, "query", (words) => {
        const same = button(words.say("me"), () => resolve(true));
        const other = button(words.say("someoneElse"), () => resolve(false));
        return el("div.row", {}, same, other);
      });
    });
  }

  /** Consent, then the questions. @type {(label: string) => Promise<Answers | null>} */
  async ask(label) {
    if (this.survey.consent && !(await this.consent())) return null;
    this.sheet = { page: 0, orders: new Map(), touched: false };
    return new Promise((resolve) => {
      this.show((words) => questionForm(words, this, label, resolve), true);
    });
  }

  /** @type {(label: string) => Promise<Answers>} */
  async askUntilAnswered(label) {
    const answers = await this.ask(label);
    if (!answers) await this.thank("declined", { button: "again" });
    return answers ?? this.askUntilAnswered(label);
  }

  /** @returns {Promise<boolean>} */
  consent() {
    return new Promise((resolve) => {
      const screen = (words) => {
        const text = prose(words, this.survey.consent);
        const agree = button(words.say("agree"), () => resolve(true), ".primary");
        const decline = button(words.say("decline"), () => resolve(false));
        const choice = card("", words.say("consent"), text, el("div.row", {}, agree, decline));
        return [el("div", {}, prose(words, this.survey.description)), promise(words, this), choice];
      };
      this.show(screen, true);
    });
  }
}
