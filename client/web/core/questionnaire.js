// What a survey asks, before any coins: its pages, grids, branches and scores.

import { insist } from "./chance.js";

/** @typedef {Record<string, any>} Question A question or a score, with its options' `ids`, its
 * `cells`, the number of cells in each of its `answers`, its `gate` and the `scores` that it feeds.
 * One that goes through the coins also has its `part`, its `places` there, and their `channel`. */
/** @typedef {Map<string, string | string[] | number>} Answers True ones, by question id. */

export const SKIP = "prefer_not_to_say";
export const NOT_ASKED = "not_asked";

const DECIMAL = /^-?\d+(\.\d+)?$/;
const SLACK = 1e-9; // So that 0.7 + 0.1 reaches 0.8.

/** @type {(ids: string[]) => boolean} */
export const distinct = (ids) => new Set(ids).size === ids.length;

/** @type {(items: {id: string}[]) => string[]} */
export const idsOf = (items) => items.map(({ id }) => id);

/** @type {(one: any, other: any) => boolean} */
const equal = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @type {(given: object) => Question} */
function readQuestion(given) {
  const { type, options, optional, show_if } = given;
  const ids = type === "yes_no" ? ["yes", "no"] : idsOf(options);
  const exclusive = ["choice", "scale", "number"].includes(type);
  const [low, high] = [Number(ids[0]), Number(ids[ids.length - 1])];
  // An option that no input can hold would stop the report, and so give that answer away.
  insist(ids.every((id) => id && typeof id === "string"));
  insist(distinct([...ids, SKIP]) && ids.length <= 256 && !(show_if && ids.includes(NOT_ASKED)));
  insist(exclusive ? ids.length > 1 : type === (options.length ? "checklist" : "yes_no"));
  insist(type !== "number" || (low < high && high - low < Infinity));
  const cells = type === "yes_no" ? ["yes"] : [...ids];
  if (exclusive && optional) cells.push(SKIP);
  if (exclusive && show_if) cells.push(NOT_ASKED);
  const answers = exclusive ? [cells.length] : cells.map(() => 1);
  return { ...given, ids, cells, answers, exclusive, low, high, gate: null, scores: [] };
}

/** @type {(score: Question, asked: Question[]) => void} Checks a score, and tells its items. */
function joinScore(score, asked) {
  insist(score.items.length && distinct(score.items));
  insist(!score.direct && !score.optional && !score.show_if);
  insist(score.type === (score.at_least ? "yes_no" : "number"));
  insist(!score.at_least || DECIMAL.test(score.at_least));
  for (const id of score.items) {
    const item = asked.find((question) => question.id === id);
    insist(item && !item.direct && ["yes_no", "scale", "number"].includes(item.type));
    item.scores.push(score);
  }
}

/** @type {(question: Question, earlier: Question[]) => void} Checks a branch, and finds its gate. */
function joinGate(question, earlier) {
  const { question: id, options } = question.show_if;
  const gate = earlier.find((each) => each.id === id);
  insist(gate && gate.type !== "number");
  // Whether a direct follow-up was answered would give a protected gate away.
  insist(gate.direct || !question.direct);
  insist(!gate.scores.length || question.scores.length);
  insist(options.length && options.every((option) => gate.ids.includes(option)));
  insist(gate.direct || gate.type !== "checklist" || options.length === 1);
  question.gate = gate;
}

/** @type {(asked: Question[], sections: object[], grids: object[]) => void} */
function checkLayout(asked, sections, grids) {
  const pages = sections.length ? sections.map(({ questions }) => questions) : [idsOf(asked)];
  insist(equal(pages.flat(), idsOf(asked)));
  insist(distinct(grids.flatMap(({ questions }) => questions)));
  for (const { questions } of grids) {
    const page = pages.find((ids) => ids.includes(questions[0])) ?? [];
    const start = page.indexOf(questions[0]);
    insist(questions.length && equal(page.slice(start, start + questions.length), questions));
    const items = asked.filter(({ id }) => questions.includes(id));
    const shapes = items.map((q) => [q.type, !q.direct, q.optional, q.ids, q.show_if]);
    insist(shapes.every((shape) => equal(shape, shapes[0])));
  }
}

/**
 * All that is `asked`, the `direct` ones, and the `questions` that go through the coins.
 * @type {(definition: object) => object}
 */
export function readQuestionnaire(definition) {
  const { sections = [], grids = [] } = definition;
  const asked = definition.questions.map(readQuestion);
  const scores = (definition.scores ?? []).map(readQuestion);
  insist(distinct(idsOf([...asked, ...scores])) && asked.length <= 200 && scores.length <= 200);
  for (const score of scores) joinScore(score, asked);
  asked.forEach((question, place) => {
    insist(!question.items?.length);
    if (question.show_if) joinGate(question, asked.slice(0, place));
  });
  checkLayout(asked, sections, grids);
  const direct = asked.filter((question) => question.direct);
  const questions = [...asked.filter((q) => !q.direct && !q.scores.length), ...scores];
  insist(questions.length);
  return { asked, scores, sections, grids, direct, questions };
}

/** @type {(survey: Survey, question: Question) => Question[]} What the coins hide of an answer. */
export function reach({ asked, questions }, question) {
  const changed = [question];
  for (const later of asked) if (changed.includes(later.gate)) changed.push(later);
  const scores = changed.flatMap((each) => each.scores);
  return questions.filter((each) => changed.includes(each) || scores.includes(each));
}

/** @type {(question: Question, answers: Answers) => boolean} Whether its gates lead to it. */
export function applies({ gate, show_if }, answers) {
  if (!gate) return true;
  let given = answers.get(gate.id);
  if (gate.type === "yes_no" && !gate.direct && given === SKIP) given = "no";
  return applies(gate, answers) && [given].flat().some((id) => show_if.options.includes(id));
}

/** @type {(item: Question, answer: any) => number} With no answer, its lowest value. */
function points({ type, ids, low, high }, answer) {
  if (type === "yes_no") return Number(answer === "yes");
  if (type === "number")
    return Math.min(Math.max(Number.isFinite(answer) ? answer : low, low), high);
  const numbered = ids.every((id) => DECIMAL.test(id));
  const values = ids.map((id, place) => (numbered ? Number(id) : place + 1));
  return values[ids.indexOf(answer)] ?? Math.min(...values);
}

/**
 * The same answers with the scores added, hidden follow-ups blanked, and missing ones declined.
 * @type {(survey: Survey, answers: Answers) => Answers}
 */
export function resolveAnswers({ asked, scores }, answers) {
  const truths = new Map();
  for (const question of asked) {
    const given = answers.get(question.id) ?? SKIP;
    truths.set(question.id, applies(question, truths) ? given : NOT_ASKED);
  }
  for (const { id, items, at_least } of scores) {
    const worth = (item) =>
      points(
        asked.find((q) => q.id === item),
        truths.get(item),
      );
    const sum = items.reduce((total, item) => total + worth(item), 0);
    const reached = sum + SLACK >= Number(at_least) ? "yes" : "no";
    truths.set(id, at_least ? reached : sum);
  }
  return truths;
}
