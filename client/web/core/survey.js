import { decimal, insist, system } from "./chance.js";
import { restore, roundAtRandom } from "./mechanisms.js";
import {
  distinct,
  ends,
  idsOf,
  NOT_ASKED,
  picked,
  reach,
  readQuestionnaire,
  resolveAnswers,
  SKIP,
} from "./questionnaire.js";

/** @typedef {Record<string, any>} Survey The public definition and its questionnaire, with its
 * `parts` and the `odds` of a whole response. */

/** @type {(ratios: Ratio[]) => Ratio} */
const product = (ratios) => ratios.reduce(([a, b], [c, d]) => [a * c, b * d], [1n, 1n]);

/** @type {(bytes: Uint8Array) => string} */
const hex = (bytes) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @type {(design: object, all: Question[]) => Mechanism} */
function readPart(design, all) {
  const questions = design.questions.map((id) => all.find((question) => question.id === id));
  const cells = questions.flatMap((question) => question.answers);
  const part = { ...restore(design, cells), questions, design };
  part.odds = part.jointOdds([...cells.keys()]);
  let next = 0;
  for (const question of questions) {
    const places = question.answers.map(() => next++);
    const channel = part.channels[places[0]];
    insist(places.every((place) => part.channels[place] === channel));
    Object.assign(question, { part, places, channel });
  }
  return part;
}

/** @type {(facts: any[]) => Promise<string>} */
async function digest(facts) {
  const bytes = new TextEncoder().encode(JSON.stringify(facts));
  return hex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 16));
}

/** @type {(condition: Condition) => any[]} */
function factsOf(condition) {
  if (!Array.isArray(condition)) return [condition.question, condition.options];
  return [condition.map((clause) => clause.map(factsOf))];
}

/** @type {(survey: Survey) => Promise<string>} Of questions, options, coins and structure. */
function fingerprint({ asked, scores, direct, sections, grids, parts }) {
  const shapes = [...asked, ...scores].map((q) => [q.id, q.type, q.optional, idsOf(q.options)]);
  const chances = parts.map(({ design, fields }) => [design.kind, design.questions, ...fields]);
  const structure = [
    idsOf(direct),
    asked.filter((q) => q.show_if).map((q) => [q.id, ...factsOf(q.show_if)]),
    scores.map((score) => [score.id, score.items, score.at_least ?? ""]),
    sections.map(({ questions }) => questions),
    grids.map(({ questions }) => questions),
    idsOf(asked.filter((q) => q.shuffle)),
  ];
  const flags = (q, { id, missing, last, exclusive }) =>
    missing || last || exclusive ? [[q.id, id, !!missing, !!last, !!exclusive]] : [];
  const rules = [
    asked.flatMap((q) => q.options.flatMap((option) => flags(q, option))),
    idsOf(asked.filter((q) => q.reverse)),
    sections.flatMap(({ end_if }, at) => (end_if ? [[at, ...factsOf(end_if)]] : [])),
  ];
  // Parts that a survey does not use are left out, so that earlier fingerprints stand.
  const used = rules.flat().length ? 4 : structure.flat().length ? 3 : 2;
  return digest([shapes, chances, structure, rules].slice(0, used));
}

/** @type {(survey: Survey) => Promise<string>} The design, and all wording that no coins cover. */
async function pin({ design, language, direct, sections, grids, strings = {} }) {
  if (!direct.length && !Object.keys(strings).length) return design;
  const holdsDirect = ({ questions }) => direct.some(({ id }) => questions.includes(id));
  return digest([
    design,
    language,
    direct.map((q) => [q.text, q.hint, q.options.map(({ text }) => text)]),
    sections.filter(holdsDirect).map(({ title, text }) => [title, text]),
    grids.filter(holdsDirect).map(({ text, hint }) => [text, hint]),
    strings,
  ]);
}

/**
 * Throws unless each protected question has one mechanism and the total epsilon is 10 or less.
 * Plain HTTP has no SHA-256, so there a pinned design is refused.
 * @type {(definition: object, pinned?: string) => Promise<Survey>}
 */
export async function readSurvey(definition, pinned) {
  const survey = { ...definition, ...readQuestionnaire(definition) };
  const hidden = definition.mechanisms.flatMap((design) => design.questions);
  insist(distinct(hidden) && hidden.length === survey.questions.length);
  survey.parts = definition.mechanisms.map((design) => readPart(design, survey.questions));
  survey.odds = product(survey.parts.map((part) => part.odds));
  survey.epsilon = Math.log(decimal(survey.odds));
  insist(survey.odds[0] * 10n ** 9n <= survey.odds[1] * 22026465794806n); // e ** 10, rounded down.
  if (pinned || crypto.subtle) insist((await fingerprint(survey)) === survey.design);
  if (pinned) insist((await pin(survey)) === pinned);
  return survey;
}

/**
 * The limit for one answer or box, with all that it changes: follow-ups and scores.
 * @type {(survey: Survey, question: Question) => Ratio}
 */
export function answerOdds(survey, question) {
  const changed = reach(survey, question);
  // Ticking a box also unticks any exclusive one.
  const boxes = question.options.some(({ exclusive }) => exclusive) ? 2 : 1;
  const placesOf = (each) => (each === question ? each.places.slice(0, boxes) : each.places);
  const inPart = (part) => part.jointOdds(changed.filter((q) => q.part === part).flatMap(placesOf));
  return product([...new Set(changed.map(({ part }) => part))].map(inPart));
}

/**
 * One part's coins, flipped for these answers.
 * @type {(part: Mechanism, answers: Answers, source?: Source) => object}
 */
export function tossPart(part, answers, source = system) {
  const truths = part.questions.flatMap((question) => {
    let answer = answers.get(question.id);
    if (question.type === "number") {
      const blank = answer === SKIP || answer === NOT_ASKED;
      const place = roundAtRandom(blank ? 0 : answer, question, source);
      if (!blank) answer = question.cells[place];
    }
    const truth = question.cells.map((cell) => [answer].flat().includes(cell));
    insist(!question.exclusive || truth.includes(true));
    return question.exclusive ? [truth] : truth.map((box) => [box]);
  });
  return { ...part.toss(truths, source), truths };
}

/**
 * The cells of one question that its part's marks name, in the order of the options.
 * @type {(question: Question, marks: boolean[][]) => string[]}
 */
export function marked(question, marks) {
  const own = question.places.flatMap((place) => marks[place]);
  const cells = question.cells.filter((_, place) => own[place]);
  return question.type === "yes_no" && !cells.length ? ["no"] : cells;
}

/**
 * A direct answer as a response carries it. Boxes go in the options' order, however they were shown.
 * @type {(question: Question, answer: any) => string | string[]}
 */
function recorded(question, answer) {
  const cells = picked(question, answer);
  insist(question.type === "checklist" || cells.length === 1);
  return question.type === "checklist" ? cells : cells[0];
}

/**
 * The only way from true answers to anything that is kept or sent.
 * @type {(survey: Survey, answers: Answers, source?: Source) => object}
 */
export function drawResponse(survey, answers, source = system) {
  const truths = resolveAnswers(survey, answers);
  insist(!survey.sections.some((section) => ends(survey, section, truths)));
  const tosses = new Map(survey.parts.map((part) => [part, tossPart(part, truths, source)]));
  const noisy = survey.questions.map((question) => {
    const cells = marked(question, tosses.get(question.part).marks);
    return [question.id, question.type === "checklist" || cells.length > 1 ? cells : cells[0]];
  });
  const direct = survey.direct.map((q) => [q.id, recorded(q, truths.get(q.id))]);
  const sent = Object.fromEntries([...noisy, ...direct]);
  return { id: hex(system(16)), design: survey.design, answers: sent };
}
