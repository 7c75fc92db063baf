import { el, ignoreDoubleClicks } from "./core/dom.js";
import { createForm } from "./core/form.js";
import { isUniform, oddsOnRequest } from "./explain.js";
import { fitGrids } from "./grids.js";
import { languageName, switchLanguage } from "./languages.js";
import { groupLine, promise } from "./promise.js";
import { Words } from "./words.js";

/** @typedef {{response?: object, reason?: string}} Outcome A randomized response, or the key of the
 * message that says why there is none. */

/** @type {(style: string, heading: string, ...content: any[]) => HTMLElement} */
const card = (style, heading, ...content) =>
  el(`section.card${style}`, {}, el("h2", { tabindex: "-1" }, heading), content);

/** @type {(label: string, act: Function, style?: string) => HTMLElement} */
const button = (label, act, style = "") =>
  el(`button${style}`, { type: "button", onclick: () => void act() }, label);

/** @type {(words: Words, view: View) => Frame} All that stands around the questions. */
function frameFor(words, view) {
  const { survey, hosted } = view;
  const coins = survey.questions.length > 0;
  const uniform = isUniform(words, survey);
  const note =
    coins && el("p.soft", {}, words.say(survey.direct.length ? "sendMixed" : "sendNote"));
  return {
    words,
    hosted,
    label: words.say((hosted ? "save" : "send") + (coins ? "" : "Plain")),
    opening: el("div", {}, !survey.consent && words.prose(survey.description)),
    promise: promise(words, view),
    closing: el("div.last", {}, note, groupLine(words, view)),
    explain: (question) => !uniform && !question.direct && oddsOnRequest(words, survey, question),
  };
}

/**
 * Shows one screen at a time inside `root`, under the survey's title. It is `hosted` in another
 * platform's form, and `shared` where people take turns. While it asks the questions, it has a `form`.
 */
export class View {
  /** @param {HTMLElement} root @param {Language} language @param {HTMLElement} [page] */
  constructor(root, language, page) {
    Object.assign(this, { root, language, page, chosen: language, notes: new Map() });
    this.board = el("div", { role: "status" });
    this.returned = /reload|back/.test(performance.getEntriesByType("navigation")[0]?.type);
    ignoreDoubleClicks(root);
    root.addEventListener("submit", () => this.note("restarted", false));
    addEventListener("pageshow", ({ persisted }) => {
      if (!persisted || !this.form) return;
      this.note("restarted");
      this.focus();
    });
  }

  get words() {
    return new Words(this.chosen, this.survey);
  }

  /** The survey's languages, and the one that the page began in. @returns {HTMLElement | undefined} */
  menu() {
    const tags = [...new Set([...(this.survey?.languages ?? []), this.language.tag])];
    if (tags.length < 2) return;
    const options = tags.map((tag) => {
      const selected = tag === this.chosen.tag;
      return el("option", { value: tag, lang: tag, selected }, languageName(this.language, tag));
    });
    const onchange = ({ target }) => this.translate(tags[target.selectedIndex]);
    return el("select", { "aria-label": this.words.say("chooseLanguage"), onchange }, options);
  }

  /** Keeps the answers so far. @type {(tag: string) => Promise<void>} */
  async translate(tag) {
    this.chosen = await switchLanguage(this.language, tag).catch(() => ({ ...this.chosen, tag }));
    this.render();
    this.root.querySelector("select").focus();
    if (!this.page || this.shared) return;
    // With the choice in the address, a reload keeps it.
    const url = new URL(location);
    url.searchParams.set("lang", tag);
    history.replaceState(history.state, "", url);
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
    root.replaceChildren(el("header", {}, title, this.menu()), this.board, ...this.screen(words));
    if (this.asking && this.clear) root.append(button(words.say("clear"), this.clear, ".clear"));
    fitGrids(root);
  }

  /** @type {(screen: (words: Words) => Node[], asking?: boolean, form?: object) => void} */
  show(screen, asking, form) {
    const later = this.screen;
    this.form?.close();
    if (later) this.notes.delete("restarted");
    Object.assign(this, { screen, asking, form, told: "" });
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
  tell(key, kind = "stop", more = () => {}) {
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

  /** Consent, then the questions. @returns {Promise<Outcome>} */
  async ask() {
    if (this.returned && !this.screen && !this.shared) this.note("restarted");
    if (this.survey.consent && !(await this.consent())) return { reason: "declined" };
    return new Promise((resolve) => {
      const form = createForm(this.survey, (response) => {
        this.tell("sending", "busy");
        resolve(response ? { response } : { reason: "ineligible" });
      });
      this.show((words) => form.render(frameFor(words, this)), true, form);
    });
  }

  /** @returns {Promise<object>} The randomized response. */
  async askUntilAnswered() {
    const { response, reason } = await this.ask();
    if (reason) await this.thank(reason, { button: "again" });
    return response ?? this.askUntilAnswered();
  }

  /** @returns {Promise<boolean>} */
  consent() {
    return new Promise((resolve) => {
      const screen = (words) => {
        const text = words.prose(this.survey.consent);
        const agree = button(words.say("agree"), () => resolve(true), ".primary");
        const decline = button(words.say("decline"), () => resolve(false));
        const row = el("div.row", {}, agree, decline);
        const choice = card("", words.say("consent"), text, groupLine(words, this), row);
        return [el("div", {}, words.prose(this.survey.description)), promise(words, this), choice];
      };
      this.show(screen, true);
    });
  }
}
