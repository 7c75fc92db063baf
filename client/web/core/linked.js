import { below, decimal, insist, larger } from "./chance.js";

/** @typedef {{faces: number, size: number, step: number, places: number[]}} Kind Like answers. */

/** @type {(length: number) => number[]} A host that loads Prototype has another Array.from. */
const range = (length) => [...Array(length).keys()];

/** @type {(count: number, among: number, source: Source) => boolean[]} A uniform set. */
function choose(count, among, source) {
  let left = count;
  return range(among).map((place) => {
    const chosen = below(among - place, source) < left;
    left -= chosen;
    return chosen;
  });
}

/** @type {(table: bigint[], kind: Kind) => bigint[]} The mass at each distance, one answer earlier. */
const stepBack = (table, { faces, size, step }) =>
  table.slice(step).map((far, d) => BigInt(size) * table[d] + BigInt(faces - size) * far);

/** @type {(kind: Kind, odds: Ratio) => number[]} How often a true cell is marked, and another. */
function markRates({ faces, size }, [near, far]) {
  const held = near * BigInt(size);
  const hit = decimal([held, held + far * BigInt(faces - size)]);
  return [hit, (size - hit) / (faces - 1)];
}

/**
 * How many answers of each kind miss. Each count of the first kind owns a run of integers as long
 * as its mass, and the place within that run decides the other kinds.
 * @type {(kinds: Kind[], weights: bigint[], source: Source) => number[]}
 */
function misses(kinds, weights, source) {
  const onward = [weights];
  for (const kind of [...kinds].reverse()) {
    onward.unshift(kind.places.reduce((table) => stepBack(table, kind), onward[0]));
  }
  let roll = below(onward[0][0], source);
  let distance = 0;
  return kinds.map(({ faces, size, step, places }, kind) => {
    let ways = BigInt(size) ** BigInt(places.length);
    let count = 0;
    while (roll >= ways * onward[kind + 1][distance]) {
      roll -= ways * onward[kind + 1][distance];
      ways = (ways * BigInt((places.length - count) * (faces - size))) / BigInt(++count * size);
      distance += step;
    }
    roll /= ways;
    return count;
  });
}

/**
 * Each answer is sent as a set of its faces. The distance of a response is the sum of the steps of
 * the sets that miss the truth, and its chance is proportional to the weight at that distance.
 * @type {(design: object, cells: number[]) => Mechanism}
 */
export function linkedDice({ sizes, steps, start, weights: ramp }, cells) {
  const whole = (number, least, most) =>
    Number.isInteger(number) && least <= number && number <= most;
  insist(cells.length <= 256 && sizes.length === cells.length && steps.length === cells.length);
  const alike = new Map();
  const members = cells.map((count, place) => {
    const kind = { faces: Math.max(count, 2), size: sizes[place], step: steps[place], places: [] };
    insist(whole(kind.size, 1, kind.faces - 1) && whole(kind.step, 1, 4096));
    const key = `${count} ${kind.size} ${kind.step}`;
    if (!alike.has(key)) alike.set(key, kind);
    alike.get(key).places.push(place);
    return alike.get(key);
  });
  const kinds = [...alike.values()];
  const end = steps.reduce((sum, step) => sum + step);
  insist(end <= 4096 && whole(start, 0, end + 1 - ramp.length));
  insist(ramp.every((weight) => /^[1-9]\d{0,39}$/.test(weight)));
  const weights = range(end + 1).map((d) =>
    BigInt(ramp[Math.min(Math.max(d - start, 0), ramp.length - 1)]),
  );
  insist(weights.every((weight, d) => d === end || weight >= weights[d + 1]));

  const jointOdds = (places) => {
    const span = places.reduce((sum, place) => sum + steps[place], 0);
    // Bit d is set where the other answers can make up a distance of d.
    const others = steps.filter((_, place) => !places.includes(place));
    const reached = others.reduce((bits, step) => bits | (bits << BigInt(step)), 1n);
    const falls = weights.slice(span).map((far, d) => [weights[d], far]);
    return falls.filter((_, d) => (reached >> BigInt(d)) & 1n).reduce(larger);
  };
  for (const kind of kinds) {
    const { size, step, places } = kind;
    const odds = jointOdds([places[0]]);
    insist(odds[0] > odds[1]);
    const overallRates = () => {
      const table = members.filter((_, place) => place !== places[0]).reduce(stepBack, weights);
      return markRates(kind, [table[0], table[step]]);
    };
    kind.channel = { odds, size, rates: markRates(kind, odds), overallRates };
  }
  return {
    fields: [sizes, steps, start, ramp],
    channels: members.map((kind) => kind.channel),
    jointOdds,
    toss(truths, source) {
      const missed = [];
      misses(kinds, weights, source).forEach((count, kind) => {
        const { places } = kinds[kind];
        const chosen = choose(count, places.length, source);
        for (const i of range(places.length)) missed[places[i]] = chosen[i];
      });
      const marks = truths.map((truth, place) => {
        const count = truth.length;
        if (count === 1) return [truth[0] !== missed[place]];
        // Faces are drawn in order from the one after the true face.
        const set = [
          !missed[place],
          ...choose(sizes[place] - 1 + missed[place], count - 1, source),
        ];
        return truth.map((_, cell) => set[(cell + count - truth.indexOf(true)) % count]);
      });
      return { marks, moves: [{ key: "linkedCoins", missed }] };
    },
  };
}

/** @type {(design: {weights: string[]}, cells: number[]) => Mechanism} Every step is 1. */
export function linkedCoins({ weights }, cells) {
  insist(cells.length <= 64 && weights.length === cells.length + 1);
  insist(cells.every((count) => count === 1));
  const dice = linkedDice({ sizes: cells, steps: cells, start: 0, weights }, cells);
  return { ...dice, fields: [weights] };
}
