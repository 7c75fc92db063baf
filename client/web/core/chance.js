/** @typedef {(count: number) => Uint8Array} Source Only tests pass anything but `system`. */
/** @typedef {[bigint, bigint]} Ratio A numerator and a denominator. */

/** @type {Source} */
export const system = (count) => crypto.getRandomValues(new Uint8Array(count));

/**
 * A uniform integer in [0, bound). A word past the last of `bound` equal runs is drawn again.
 * @type {(bound: bigint | number, source: Source) => bigint}
 */
export function below(bound, source) {
  const runs = BigInt(bound);
  let width = 1n;
  while (runs * 8n > 256n ** width) width *= 2n;
  const word = source(Number(width)).reduceRight((high, byte) => high * 256n + BigInt(byte), 0n);
  const value = word / ((256n ** width - 1n) / runs);
  return value < runs ? value : below(runs, source);
}

/** @type {<T>(items: T[]) => T} */
export const pick = (items) => items[below(items.length, system)];

/** @type {(chance: Ratio, source: Source) => boolean} */
export const heads = ([wins, all], source) => below(all, source) < wins;

/** @type {(a: Ratio, b: Ratio) => Ratio} */
export const larger = (a, b) => (a[0] * b[1] > b[0] * a[1] ? a : b);

/** @type {(ratio: Ratio) => number} */
export const decimal = ([top, bottom]) => Number((top << 64n) / bottom) / 2 ** 64;

/** @type {(holds: unknown) => void} */
export function insist(holds) {
  if (!holds) throw new RangeError("This survey's design is unsafe or malformed.");
}

/** @type {(text: string) => Ratio} */
export function probability(text) {
  insist(/^\d{1,99}\/\d{1,99}$/.test(text));
  const [wins, all] = text.split("/").map(BigInt);
  insist(0n < wins && wins < all);
  return [wins, all];
}
