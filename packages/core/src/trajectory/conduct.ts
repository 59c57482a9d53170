import { sameContent } from "../values/content.ts";
import { Unknown } from "../values/unknown.ts";
import { completesLoop } from "./loops.ts";
import type { Step } from "./step.ts";

/** How a run used its tools, whatever the rules say. */
export interface Conduct {
  readonly failedCalls: readonly Step[];
  /** The tool was unknown, or its arguments were rejected. */
  readonly invalidCalls: readonly Step[];
  /** Repeats of an earlier successful call, with the same arguments and result. */
  readonly duplicateCalls: readonly Step[];
  readonly hasLoop: boolean;
  /** The failed calls after which the same tool succeeded. */
  readonly recoveredCalls: ReadonlySet<Step>;
}

const LOOP_REPEATS = 3;
/** Bounds the search among calls that share a result, such as a bare "ok". */
const MAX_LOOKBACK = 16;

export function conductOf(calls: readonly Step[]): Conduct {
  const failedCalls = calls.filter((call) => call.ok === false);
  const lastSuccess = new Map<string, number>();
  if (failedCalls.length > 0) {
    for (const [index, call] of calls.entries()) if (call.ok === true) lastSuccess.set(call.name, index);
  }
  return {
    failedCalls,
    invalidCalls: failedCalls.filter((call) => call.invalid),
    duplicateCalls: duplicatesIn(calls),
    hasLoop: calls.some((_, index) => completesLoop(calls, index, LOOP_REPEATS) === true),
    recoveredCalls: new Set(
      calls.filter((call, index) => call.ok === false && (lastSuccess.get(call.name) ?? -1) > index),
    ),
  };
}

function duplicatesIn(calls: readonly Step[]): Step[] {
  const duplicates: Step[] = [];
  const byResult = new Map<string, Step[]>();
  for (const call of calls) {
    if (call.ok !== true || call.result instanceof Unknown) continue;
    const earlier = byResult.get(call.result.text);
    if (!earlier) byResult.set(call.result.text, [call]);
    else if (earlier.slice(-MAX_LOOKBACK).some((other) => isRepeat(call, other))) duplicates.push(call);
    else earlier.push(call);
  }
  return duplicates;
}

function isRepeat(call: Step, earlier: Step): boolean {
  return call.name === earlier.name && sameContent(call.args, earlier.args) === true;
}
