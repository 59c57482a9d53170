/** The first index at which `isPast` holds, in a list where it holds from some point on. */
export function partitionPoint<T>(items: readonly T[], isPast: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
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
