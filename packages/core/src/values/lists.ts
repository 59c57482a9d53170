/**
 * The first index at which `isPast` holds, in a list where it holds from some point on. That point is
 * mostly near the end, so the search starts there and costs the same in a list of any length.
 */
export function partitionPoint<T>(items: readonly T[], isPast: (item: T) => boolean): number {
  let high = items.length;
  let low = high - 1;
  for (let stride = 2; low >= 0 && isPast(items[low]!); stride *= 2) {
    high = low;
    low -= stride;
  }
  low = Math.max(0, low + 1);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Inserts in order and returns the index. Appending, the usual case, costs one comparison. */
export function insertSorted<T>(items: T[], item: T, compare: (a: T, b: T) => number): number {
  const { length } = items;
  if (length === 0 || compare(items[length - 1]!, item) <= 0) return items.push(item) - 1;
  const index = partitionPoint(items, (other) => compare(other, item) > 0);
  items.splice(index, 0, item);
  return index;
}

export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

const NONE: readonly never[] = [];

/** A copy to keep. A list that has been pushed to has room for 16 more. */
export function trimmed<T>(items: readonly T[]): readonly T[] {
  return items.length === 0 ? NONE : [...items];
}
