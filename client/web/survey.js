import { decimal, insist, system } from "./chance.js";
import { coins, die, linked, roundAtRandom } from "./mechanisms.js";

/** @typedef {Record<string, any>} Survey The public definition, with its `parts`. */
/** @typedef {Record<string, any>} Question With its options' `ids`, `cells` and `part`. */
/** @typedef {Map<string, string | string[] | number>} Answers True ones, by question id. */

export const SKIP = "prefer_not_to_say";

/** @type {(ids: string[]) => boolean} */
const distinct = (ids) => new Set(ids).size === ids.length;

/** @type {(bytes: Uint8Array) => string} */
const hex = (bytes) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @type {(given: object) => Question} */
function readQuestion(given) {
  const { type, options, optional } = given;
  const ids = type === "yes_no" ? ["yes", "no"] : options.map((option) => option.id);
  const exclusive = ["choice", "scale", "number"].includes(type);
  const [low, high] = [Number(ids[0]), Number(ids[ids.length - 1])];
  insist(distinct([...ids, SKIP]) && ids.length <= 256);
  insist(exclusive ? ids.length > 1 : type === (options.length ? "checklist" : "yes_no"));
  insist(type !== "number" || (low < high && high - low < Infinity));
  const cells = type === "yes_no" ? ["yes"] : exclusive && optional ? [...ids, SKIP] : ids;
  return { ...given, ids, cells, exclusive, low, high };
}

/** @type {(design: object, all: Question[]) => Mechanism} */
function readPart(design, all) {
  const questions = design.questions.map((id) => all.find((question) => question.id === id));
  const [first] = questions;
  const alone = questions.length === 1;
  const yesNo = questions.every((question) => question.type === "yes_no");
  const fits = {
    coins: alone && yesNo,
    die: alone && first.exclusive,
    linked: yesNo || (alone && first.type === "checklist"),
  };
  insist(fits[design.kind] === true);
  const count = questions.length * first.cells.length;
  const mechanism = { coins, die, linked }[design.kind](design, count);
  const part = { ...design, ...mechanism, questions, count };
  for (const question of questions) question.part = part;
  return part;
}

/** @type {(definition: object) => Promise<string>} */
async function fingerprint({ questions, mechanisms }) {
  const numbers = (m) => ({ coins: [m.truth, m.yes], die: [m.truth, m.size] })[m.kind];
  const text = JSON.stringify([
    questions.map((q) => [q.id, q.type, q.optional, q.options.map((option) => option.id)]),
    mechanisms.map((m) => [m.kind, m.questions, ...(numbers(m) ?? [m.weights])]),
  ]);
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return hex(new Uint8Array(digest, 0, 16));
}

/**
 * Throws unless every question has one mechanism and the total epsilon is 10 or less.
 * Plain HTTP has no SHA-256, so there a pinned design is refused.
 * @type {(definition: object, pinned?: string) => Promise<Survey>}
 */
export async function readSurvey(definition, pinned) {
  const questions = definition.questions.map(readQuestion);
  const hidden = definition.mechanisms.flatMap((design) => design.questions);
  insist(distinct(hidden) && hidden.length === questions.length);
  insist(hidden.length && hidden.length <= 200);
  const parts = definition.mechanisms.map((design) => readPart(design, questions));
  const odds = parts.reduce(([a, b], { odds }) => [a * odds[0], b * odds[1]], [1n, 1n]);
  insist(odds[0] * 10n ** 9n <= odds[1] * 22026465794806n); // e ** 10, rounded down.
  if (pinned || crypto.subtle) insist((await fingerprint(definition)) === definition.design);
  insist(!pinned || pinned === definition.design);
  return { ...definition, questions, parts, epsilon: Math.log(decimal(odds)) };
}

/**
 * One part's coins, flipped for these answers. A missing answer is "prefer not to say".
 * @type {(part: Mechanism, answers: Answers, source?: Source) => object}
 */
export function tossPart(part, answers, source = system) {
  const cells = part.questions.flatMap((question) => {
    let answer = answers.get(question.id) ?? SKIP;
    if (question.type === "number") {
      const place = roundAtRandom(answer === SKIP ? 0 : answer, question, source);
      if (answer !== SKIP) answer = question.cells[place];
    }
    const truth = question.cells.map((cell) => [answer].flat().includes(cell));
    insist(!question.exclusive || truth.includes(true));
    return truth;
  });
  return { ...part.toss(cells, source), cells };
}

/**
 * The cells of one question that its part's marks name, in the order of the options.
 * @type {(question: Question, marks: boolean[]) => string[]}
 */
export function marked(question, marks) {
  const start = question.part.questions.indexOf(question);
  const cells = question.cells.filter((_, place) => marks[start + place]);
  return question.type === "yes_no" && !cells.length ? ["no"] : cells;
}

/**
 * The only way from true answers to anything that is kept or sent.
 * @type {(survey: Survey, answers: Answers, source?: Source) => object}
 */
export function drawReport(survey, answers, source = system) {
  const tosses = new Map(survey.parts.map((part) => [part, tossPart(part, answers, source)]));
  const noisy = survey.questions.map((question) => {
    const cells = marked(question, tosses.get(question.part).marks);
    return [question.id, question.type === "checklist" || cells.length > 1 ? cells : cells[0]];
  });
  return { id: hex(system(16)), design: survey.design, answers: Object.fromEntries(noisy) };
}
