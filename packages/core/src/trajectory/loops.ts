import { sameContent } from "../values/content.ts";
import { both, type Truth } from "../values/unknown.ts";
import type { Step } from "./step.ts";

/** The most calls in a cycle that counts as a loop. */
const MAX_CYCLE_LENGTH = 5;

/** Whether `calls[index]` completes one call, or one short cycle of calls, made `repeats` times running. */
export function completesLoop(calls: readonly Step[], index: number, repeats: number): Truth {
  let verdict: Truth = false;
  for (let length = 1; length <= MAX_CYCLE_LENGTH && length * repeats <= index + 1; length++) {
    const cycles = repeatsEvery(calls, index, length, length * (repeats - 1));
    if (cycles === true) return true;
    verdict ||= cycles;
  }
  return verdict;
}

function repeatsEvery(calls: readonly Step[], last: number, period: number, count: number): Truth {
  // Names first: they settle nearly every case without parsing any arguments.
  for (let index = last; index > last - count; index--) {
    if (calls[index]!.name !== calls[index - period]!.name) return false;
  }
  let equal: Truth = true;
  for (let index = last; index > last - count && equal !== false; index--) {
    // Calls on either side of one without arguments may still differ.
    let same: Truth | undefined;
    for (
      let other = index - period;
      other > last - count - period && typeof same !== "boolean";
      other -= period
    ) {
      same = sameContent(calls[index]!.args, calls[other]!.args);
      equal = both(equal, same);
    }
  }
  return equal;
}
