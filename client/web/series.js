// Direct answers can link a person's responses across the waves of a series, and their epsilons
// then add up. A definition names its `series` only where that is so.

import { memory } from "./memory.js";

const MOST = 100; // Far past certainty, and short of what a number can hold.

/** @type {(survey: Survey, scope: string) => Memory} Each answered wave's epsilon, by its id. */
const answeredWaves = ({ series }, scope) => memory([`${scope} series/${series}`]);

/** @type {(survey: Survey, scope: string) => Promise<unknown>} */
export async function rememberWave(survey, scope) {
  const { id, epsilon, series } = survey;
  if (series) return answeredWaves(survey, scope)(([waves]) => [{ ...waves, [id]: epsilon }]);
}

/**
 * The total of the other waves that this device has answered. The collector's list of them finds
 * those that were answered before they were part of the series.
 * @type {(survey: Survey, scope: string) => Promise<number>}
 */
export async function earlierEpsilon(survey, scope) {
  if (!survey.series) return 0;
  const found = {};
  for (const { id, epsilon } of survey.other_waves ?? []) {
    const traces = await memory([`${scope} ${id}`, `${scope} ${id} queue`])();
    if (traces.some(Boolean)) found[id] = Math.max(epsilon, 0);
  }
  const [noted] = await answeredWaves(survey, scope)();
  const epsilons = Object.values({ ...found, ...noted, [survey.id]: 0 });
  const total = epsilons.reduce((a, b) => a + b);
  return Math.min(total, MOST);
}
