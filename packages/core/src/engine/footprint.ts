// Estimates of what remembered spans cost on the heap, for the memory limit.
import type { PastStep } from "../dialects/observation.ts";
import type { SpanNode } from "../trajectory/span-node.ts";
import { Content } from "../values/content.ts";
import { approximateLength } from "../values/json.ts";
import type { Unknown } from "../values/unknown.ts";
import type { Run } from "./run.ts";

export const TRACE_BYTES = 1000;
export const RUN_BYTES = 6000;
const SPAN_BYTES = 900;
const PAST_STEP_BYTES = 300;

export function spanBytes({ seen, input, output }: SpanNode): number {
  const { args, result, name, extras } = seen;
  let length = name.length + lengthOf(args) + lengthOf(result) + (extras?.error?.length ?? 0);
  if (extras?.logged) length += approximateLength(extras.logged);
  if (extras?.attrs) length += approximateLength(extras.attrs);
  if (output) length += lengthOf(output.text) + sum(output.requests, (request) => lengthOf(request.args));
  if (input) {
    length += sum(input.userTexts, lengthOf) + sum(input.responses, (response) => lengthOf(response.result));
  }
  // Twice the text, because a value that a rule reads is also kept parsed.
  return SPAN_BYTES + 2 * length;
}

export function historyBytes({ trajectory }: Run): number {
  const lengthOfPast = (past: PastStep): number =>
    past.kind === "message"
      ? lengthOf(past.text)
      : lengthOf(past.request.args) + lengthOf(past.response?.result);
  return sum(trajectory.coverage.replays, ({ history }) =>
    sum(history, (past) => PAST_STEP_BYTES + lengthOfPast(past)),
  );
}

function lengthOf(content: Content | Unknown | undefined): number {
  return content instanceof Content ? content.approximateLength : 0;
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
