import { expect, test } from "vitest";
import { EXCEPTIONS } from "./capture-exceptions.ts";
import { CAPTURES, isNamed, runsOf } from "./captures.ts";
import { reportedFacts, trueFacts } from "./facts.ts";

test.for(CAPTURES.map((capture) => [capture.name, capture] as const))("check reads %s", ([, capture]) => {
  let wanted = trueFacts(capture);
  for (const { reason, captures, instead } of EXCEPTIONS) {
    if (!captures.some((pattern) => isNamed(capture, pattern))) continue;
    const changed = instead(wanted, capture);
    expect(changed, `this exception changes nothing: ${reason}`).not.toEqual(wanted);
    wanted = changed;
  }
  expect(reportedFacts(capture, runsOf(capture))).toEqual(wanted);
});

test("every exception names captures that exist", () => {
  const patterns = EXCEPTIONS.flatMap(({ captures }) => captures);
  expect(patterns.filter((pattern) => !CAPTURES.some((capture) => isNamed(capture, pattern)))).toEqual([]);
});
