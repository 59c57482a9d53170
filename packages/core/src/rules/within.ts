import { finishedBefore, type Step } from "../trajectory/step.ts";
import { describeDuration } from "../values/duration.ts";
import { NO_TIMES, type Truth } from "../values/unknown.ts";

/** Whether `earlier` finished before `later`, and at most `withinMs` before it. */
export function finishedWithin(earlier: Step, later: Step, withinMs: number | undefined): Truth {
  if (!finishedBefore(earlier, later)) return false;
  if (withinMs === undefined) return true;
  // What a gap hides may have come at any time after it, but not before.
  const startsTooLate = later.gap && earlier.hasRealTimes && later.startMs - earlier.endMs > withinMs;
  if (startsTooLate) return false;
  return earlier.hasRealTimes && later.hasRealTimes ? later.startMs - earlier.endMs <= withinMs : NO_TIMES;
}

export function describeWithin(withinMs: number | undefined): string {
  return withinMs === undefined ? "" : ` within ${describeDuration(withinMs)}`;
}
