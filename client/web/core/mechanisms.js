import { below, decimal, heads, insist, larger, probability } from "./chance.js";
import { linkedCoins, linkedDice } from "./linked.js";

/**
 * What becomes of one answer, for someone who knows all the others.
 * @typedef {object} Channel
 * @property {Ratio} odds The most that a response can shift anyone's odds: e to the epsilon.
 * @property {number[]} rates The chance that a cell is marked, when it is true and when not.
 * @property {() => number[]} [overallRates] With linked coins, the same among all people.
 * @property {number} size How many of its options are sent.
 */

/**
 * Hides answers, each of which is a row of cells. The Python protocol derives the odds.
 * @typedef {object} Mechanism
 * @property {any[]} fields Its numbers, as they are fingerprinted.
 * @property {Channel[]} channels One for each answer.
 * @property {(places: number[]) => Ratio} jointOdds For these answers changing together.
 * @property {(truths: boolean[][], source: Source) => {marks: boolean[][], moves: object[]}} toss
 * `moves` tell a practice round what happened.
 */

/** @type {(design: {kind: string}, cells: number[]) => Mechanism} From untrusted fields. */
export function restore(design, cells) {
  const kinds = Object.entries({ coins, die, linked: linkedCoins, linked_dice: linkedDice });
  const make = new Map(kinds).get(design.kind);
  insist(make);
  return make(design, cells);
}

/** @type {(kept: boolean) => object} */
const firstCoin = (kept) => ({ key: "firstCoin", say: kept ? "keep" : "replace" });

/**
 * With chance `truth` send the true answer; otherwise send "yes" with chance `yes`.
 * @type {(design: {truth: string, yes: string}, cells: number[]) => Mechanism}
 */
function coins(design, cells) {
  insist(cells.length === 1 && cells[0] === 1);
  const truth = probability(design.truth);
  const yes = probability(design.yes);
  const all = truth[1] * yes[1];
  const b = (truth[1] - truth[0]) * yes[0];
  const a = truth[0] * yes[1] + b;
  const odds = larger([a, b], [all - b, all - a]);
  return {
    fields: [design.truth, design.yes],
    channels: [{ odds, size: 1, rates: [decimal([a, all]), decimal([b, all])] }],
    jointOdds: () => odds,
    toss([answer], source) {
      const kept = heads(truth, source);
      const second = heads(yes, source);
      const moves = [firstCoin(kept), { key: "secondCoin", marks: [[second]], idle: kept }];
      return { marks: [kept ? answer : [second]], moves };
    },
  };
}

/**
 * A die picks `size` options, by Floyd's method. With chance `truth` one is the true option.
 * @type {(design: {truth: string, size: number}, cells: number[]) => Mechanism}
 */
function die(design, [count, ...more]) {
  const { size } = design;
  insist(!more.length && Number.isInteger(size) && 1 <= size && size < count);
  const truth = probability(design.truth);
  const blind = (truth[1] - truth[0]) * BigInt(size);
  const a = decimal(truth) + ((1 - decimal(truth)) * size) / count;
  const odds = [blind + truth[0] * BigInt(count), blind];
  return {
    fields: [design.truth, size],
    channels: [{ odds, size, rates: [a, (size - a) / (count - 1)] }],
    jointOdds: () => odds,
    toss([cells], source) {
      const kept = heads(truth, source);
      const picks = new Set();
      for (let last = count - size; last < count; last++) {
        const roll = Number(below(last + 1, source));
        picks.add(picks.has(roll) || (kept && last === count - 1) ? last : roll);
      }
      // Picks are numbered so that the true option comes last.
      const shift = count - 1 - cells.indexOf(true);
      const marks = cells.map((_, place) => picks.has((place + shift) % count));
      const rolled = marks.map((mark, place) => mark && !(kept && cells[place]));
      const idle = kept && size === 1;
      const moves = [firstCoin(kept), { key: "die", marks: !idle && [rolled], idle }];
      return { marks: [marks], moves };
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
