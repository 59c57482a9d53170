import { hash } from "node:crypto";

/** The same numbers for the same seed, on every machine. */
export class Random {
  readonly #seed: string;
  #count = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from 0 up to, but not including, `limit`. */
  below(limit: number): number {
    return Number.parseInt(hash("md5", `${this.#seed}/${this.#count++}`).slice(0, 12), 16) % limit;
  }

  chance(percent: number): boolean {
    return this.below(100) < percent;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const ranked = items.map((item) => ({ item, rank: this.below(2 ** 40) }));
    return ranked.toSorted((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}

export function inBatches<T>(items: readonly T[], nextSize: () => number): T[][] {
  const batches: T[][] = [];
  for (let from = 0; from < items.length; from += batches.at(-1)!.length)
    batches.push(items.slice(from, from + nextSize()));
  return batches;
}
