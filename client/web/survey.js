import { decimal, insist, system } from "./chance.js";
import { restore, roundAtRandom } from "./mechanisms.js";

/** @typedef {Record<string, any>} Survey The public definition, with its `parts`. */
/** @typedef {Record<string, any>} Question With its options' `ids`, its `cells`, the number of
 * cells in each of its `answers`, their `places` in its `part`, and their `channel`. */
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
  const answers = exclusive ? [cells.length] : cells.map(() => 1);
  return { ...given, ids, cells, answers, exclusive, low, high };
}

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

/** @type {(questions: Question[], parts: Mechanism[]) => Promise<string>} */
async function fingerprint(questions, parts) {
  const text = JSON.stringify([
    questions.map((q) => [q.id, q.type, q.optional, q.options.map((option) => option.id)]),
    parts.map(({ design, fields }) => [design.kind, design.questions, ...fields]),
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
  if (pinned || crypto.subtle) insist((await fingerprint(questions, parts)) === definition.design);
  insist(!pinned || pinned === definition.design);
  return { ...definition, questions, parts, epsilon: Math.log(decimal(odds)) };
}

/**
 * One part's coins, flipped for these answers. A missing answer is "prefer not to say".
 * @type {(part: Mechanism, answers: Answers, source?: Source) => object}
 */
export function tossPart(part, answers, source = system) {
  const truths = part.questions.flatMap((question) => {
    let answer = answers.get(question.id) ?? SKIP;
    if (question.type === "number") {
      const place = roundAtRandom(answer === SKIP ? 0 : answer, question, source);
      if (answer !== SKIP) answer = question.cells[place];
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
