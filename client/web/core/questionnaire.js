// What a survey asks, before any coins: its pages, grids, branches and scores.

import { insist } from "./chance.js";

/** @typedef {Record<string, any>} Question A question or a score, with its options' `ids`, its
 * `cells`, the number of cells in each of its `answers`, its `gates` and the protected `scores`
 * that it feeds.
 * One that goes through the coins also has its `part`, its `places` there, and their `channel`. */
/** @typedef {Map<string, string | string[] | number>} Answers True ones, by question id. */
/** @typedef {object | object[][]} Condition One `{question, options}`, or any of several lists of
 * them, all of which must hold. */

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
  // An option that no input can hold would stop the response, and so give that answer away.
  insist(ids.every((id) => id && typeof id === "string"));
  insist(distinct([...ids, SKIP]) && ids.length <= 256 && !(show_if && ids.includes(NOT_ASKED)));
  insist(exclusive ? ids.length > 1 : type === (options.length ? "checklist" : "yes_no"));
  insist(type !== "number" || (low < high && high - low < Infinity));
  insist(type === "checklist" || !options.some((option) => option.exclusive));
  const withPoints = options.filter(({ missing }) => !missing).length;
  insist(type !== "scale" || withPoints > 1);
  insist(type !== "number" || (withPoints === ids.length && !given.reverse));
  insist(
    !given.reverse || exclusive || (type === "yes_no" && given.direct) || !(optional || show_if),
  );
  const cells = type === "yes_no" ? ["yes"] : [...ids];
  if (exclusive && optional) cells.push(SKIP);
  if (exclusive && show_if) cells.push(NOT_ASKED);
  const answers = exclusive ? [cells.length] : cells.map(() => 1);
  return { ...given, ids, cells, answers, exclusive, low, high, gates: [], scores: [] };
}

/** @type {(score: Question, asked: Question[]) => void} Checks a score, and tells its items. */
function joinScore(score, asked) {
  insist(score.items.length && distinct(score.items));
  insist(!score.optional && !score.show_if && !score.reverse);
  insist(score.type === (score.at_least ? "yes_no" : "number"));
  insist(!score.at_least || DECIMAL.test(score.at_least));
  for (const id of score.items) {
    const item = asked.find((question) => question.id === id);
    insist(item && ["yes_no", "scale", "number"].includes(item.type));
    insist(!item.direct === !score.direct);
    if (!score.direct) item.scores.push(score);
  }
}

/** @type {(condition: Condition) => object[][]} */
const clausesOf = (condition) => (Array.isArray(condition) ? condition : [[condition]]);

/** @type {(condition: Condition, earlier: Question[]) => Question[]} Checks it, and finds its gates. */
function gatesOf(condition, earlier) {
  const clauses = clausesOf(condition);
  insist(clauses.length && clauses.every((clause) => clause.length) && clauses.flat().length <= 64);
  return clauses.flat().map(({ question, options }) => {
    const gate = earlier.find(({ id }) => id === question);
    const known = (id) => gate.ids.includes(id) || (id === SKIP && gate.direct && gate.optional);
    insist(gate && options.length && options.every(known));
    return gate;
  });
}

/** @type {(question: Question, earlier: Question[]) => void} */
function joinGates(question, earlier) {
  question.gates = gatesOf(question.show_if, earlier);
  for (const gate of question.gates.filter(({ direct }) => !direct)) {
    // Whether a direct follow-up was answered would give a protected gate away.
    insist(!question.direct && !Array.isArray(question.show_if) && gate.type !== "number");
    insist(!gate.scores.length || question.scores.length);
    insist(gate.type !== "checklist" || question.show_if.options.length === 1);
  }
}

/**
 * Nobody is stopped after a protected question, or not sending would tell of its answer.
 * @type {(asked: Question[], sections: object[]) => void}
 */
function checkExits(asked, sections) {
  let seen = 0;
  for (const { questions, end_if } of sections) {
    seen += questions.length;
    const earlier = asked.slice(0, seen);
    if (end_if) insist(earlier.every(({ direct }) => direct) && gatesOf(end_if, earlier));
  }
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
  insist(distinct(idsOf([...asked, ...scores])) && asked.length <= 500 && scores.length <= 500);
  for (const score of scores) joinScore(score, asked);
  asked.forEach((question, place) => {
    insist(!question.items?.length);
    if (question.show_if) joinGates(question, asked.slice(0, place));
  });
  checkLayout(asked, sections, grids);
  checkExits(asked, sections);
  const direct = [...asked, ...scores].filter((question) => question.direct);
  const questions = [...asked, ...scores].filter((q) => !q.direct && !q.scores.length);
  insist(asked.length);
  return { asked, scores, sections, grids, direct, questions };
}

/** @type {(survey: Survey, question: Question) => Question[]} What the coins hide of an answer. */
export function reach({ asked, questions }, question) {
  const changed = [question];
  for (const later of asked)
    if (later.gates.some((gate) => changed.includes(gate))) changed.push(later);
  const scores = changed.flatMap((each) => each.scores);
  return questions.filter((each) => changed.includes(each) || scores.includes(each));
}

/**
 * The ids that an answer picks. A direct number is typed, and so is matched by its value.
 * @type {(question: Question, answer: any) => string[]}
 */
export function picked({ type, ids }, answer) {
  const given = [answer].flat();
  const isGiven = (id) => given.includes(id) || (type === "number" && answer === Number(id));
  return [...new Set([...ids, SKIP, NOT_ASKED])].filter(isGiven);
}

/** @type {(condition: Condition, gates: Question[], answers: Answers, known: Map) => boolean} */
function meets(condition, gates, answers, known = new Map()) {
  const holds = ({ question, options }) => {
    const gate = gates.find(({ id }) => id === question);
    let given = answers.get(question);
    if (gate.type === "yes_no" && !gate.direct && given === SKIP) given = "no";
    return applies(gate, answers, known) && picked(gate, given).some((id) => options.includes(id));
  };
  return clausesOf(condition).some((clause) => clause.every(holds));
}

/**
 * Whether its gates lead to it. `known` caches that by id, as several gates may share theirs.
 * @type {(question: Question, answers: Answers, known?: Map) => boolean}
 */
export function applies({ id, gates, show_if }, answers, known = new Map()) {
  if (!known.has(id)) known.set(id, !show_if || meets(show_if, gates, answers, known));
  return known.get(id);
}

/** @type {(survey: Survey, section: object, answers: Answers) => boolean} Whether not eligible. */
export function ends({ asked }, { end_if }, answers) {
  return Boolean(end_if) && meets(end_if, asked, answers);
}

/**
 * What an answer adds to a score: nothing for a missing option, and the lowest points for no answer.
 * @type {(item: Question, answer: any) => number}
 */
function points(item, answer) {
  const { type, options, reverse, low, high } = item;
  if (type === "yes_no") return Number(answer === (reverse ? "no" : "yes"));
  if (type === "number" && !item.direct)
    return Math.min(Math.max(Number.isFinite(answer) ? answer : low, low), high);
  const [given] = picked(item, answer);
  const ids = idsOf(options.filter(({ missing }) => !missing));
  if (item.ids.includes(given) && !ids.includes(given)) return 0;
  const numbered = ids.every((id) => DECIMAL.test(id));
  const values = ids.map((id, place) => (numbered ? Number(id) : place + 1));
  const [least, most] = [Math.min(...values), Math.max(...values)];
  if (!ids.includes(given)) return least;
  return reverse ? least + most - values[ids.indexOf(given)] : values[ids.indexOf(given)];
}

/** @type {(score: Question, sum: number) => string | number} */
function scoreOf({ at_least, direct, ids }, sum) {
  if (at_least) return sum + SLACK >= Number(at_least) ? "yes" : "no";
  return direct ? (ids.find((id) => Number(id) >= sum - SLACK) ?? ids[ids.length - 1]) : sum;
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
  for (const score of scores) {
    const items = score.items.map((id) => asked.find((question) => question.id === id));
    const sum = items.reduce((total, item) => total + points(item, truths.get(item.id)), 0);
    truths.set(score.id, scoreOf(score, sum));
  }
  return truths;
}
