import { below, decimal, heads, insist, larger, probability } from "./chance.js";

/**
 * The Python class of the same name derives each mechanism's odds.
 * @typedef {object} Mechanism
 * @property {Ratio} odds The most that a report can shift anyone's odds: e to the epsilon.
 * @property {number[]} rates The chance that a cell is marked, when it is true and when not.
 * @property {(cells: boolean[], source: Source) => {marks: boolean[]}} toss
 */

/**
 * With chance `truth` send the true answer; otherwise send "yes" with chance `yes`.
 * @type {(design: {truth: string, yes: string}) => Mechanism}
 */
export function coins(design) {
  const truth = probability(design.truth);
  const yes = probability(design.yes);
  const all = truth[1] * yes[1];
  const b = (truth[1] - truth[0]) * yes[0];
  const a = truth[0] * yes[1] + b;
  return {
    odds: larger([a, b], [all - b, all - a]),
    rates: [decimal([a, all]), decimal([b, all])],
    toss(cells, source) {
      const kept = heads(truth, source);
      const second = heads(yes, source);
      return { marks: [kept ? cells[0] : second], kept, second };
    },
  };
}

/**
 * A die picks `size` options, by Floyd's method. With chance `truth` one is the true option.
 * @type {(design: {truth: string, size: number}, count: number) => Mechanism}
 */
export function die(design, count) {
  const { size } = design;
  insist(Number.isInteger(size) && 1 <= size && size < count);
  const truth = probability(design.truth);
  const blind = (truth[1] - truth[0]) * BigInt(size);
  const a = decimal(truth) + ((1 - decimal(truth)) * size) / count;
  return {
    odds: [blind + truth[0] * BigInt(count), blind],
    rates: [a, (size - a) / (count - 1)],
    toss(cells, source) {
      const kept = heads(truth, source);
      const picks = new Set();
      for (let last = count - size; last < count; last++) {
        const roll = Number(below(last + 1, source));
        picks.add(picks.has(roll) || (kept && last === count - 1) ? last : roll);
      }
      // Picks are numbered so that the true option comes last.
      const shift = count - 1 - cells.indexOf(true);
      return { marks: cells.map((_, place) => picks.has((place + shift) % count)), kept };
    },
  };
}

/**
 * A report that differs from the truth in d places has a chance proportional to weights[d].
 * Its `rates` are the worst case, for someone who knows all the other answers.
 * @type {(design: {weights: string[]}, count: number) => Mechanism}
 */
export function linked(design, count) {
  insist(count <= 64 && design.weights.length === count + 1);
  insist(design.weights.every((weight) => /^[1-9]\d{0,39}$/.test(weight)));
  const weights = design.weights.map(BigInt);
  const steps = weights.slice(1).map((far, d) => [weights[d], far]);
  insist(steps.every(([near, far]) => near >= far) && weights[0] > weights[count]);
  const [near, far] = steps.reduce(larger);
  let ways = 1n;
  let all = 0n;
  const edges = weights.map((weight, d) => {
    all += ways * weight;
    ways = (ways * BigInt(count - d)) / BigInt(d + 1);
    return all;
  });
  return {
    odds: [weights[0], weights[count]],
    rates: [decimal([near, near + far]), decimal([far, near + far])],
    toss(cells, source) {
      const roll = below(all, source);
      const flips = edges.findIndex((edge) => roll < edge);
      let left = flips;
      const marks = cells.map((cell, place) => {
        const flipped = below(count - place, source) < left;
        left -= flipped;
        return cell !== flipped;
      });
      return { marks, flips };
    },
  };
}

/**
 * The place of a neighbouring grid point, whose expected value is the number itself.
 * @type {(value: number, question: Question, source: Source) => number}
 */
export function roundAtRandom(value, { low, high, options }, source) {
  const share = (Math.min(Math.max(value, low), high) - low) / (high - low);
  const position = Math.floor(share * (options.length - 1) * 2 ** 24 + 0.5);
  return Math.floor((position + Number(below(2 ** 24, source))) / 2 ** 24);
}
