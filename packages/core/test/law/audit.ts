// Puts what the reference expects and what the engine said into one form, for comparing.
import type { EngineEvent, Finding, Verdict } from "@railspan/core";
import { expect } from "vitest";
import type { Fact, RunFacts } from "./facts.ts";
import { scopesOf } from "./reference.ts";
import type { LawRule } from "./rules.ts";

export interface Said {
  readonly findings: readonly Finding[];
  readonly verdicts: ReadonlyMap<string, Verdict>;
}

/** Follows the events as a backend would, and checks that each makes sense after those before it. */
export function standingAfter(events: readonly EngineEvent[]): Said {
  const standing = new Map<string, Finding>();
  const verdicts = new Map<string, Verdict>();
  for (const event of events) {
    if (event.type === "run_closed") {
      const { run, verdict } = event.summary;
      expect(verdicts.get(run.id), "the verdict of a run that is closing").toBeUndefined();
      verdicts.set(run.id, verdict);
    } else if (event.type === "run_revised") {
      expect(verdicts.get(event.run.id), "the verdict being revised").toBe(event.previous);
      verdicts.set(event.run.id, event.verdict);
    } else if (event.type === "finding") {
      const { change, finding } = event;
      const before = standing.get(finding.id)?.verdict;
      const isInOrder =
        change === "raised" ? before !== "fail" && before !== finding.verdict : before === finding.verdict;
      if (!isInOrder)
        expect.fail(`${finding.rule.id}: ${finding.verdict} was ${change} while ${before} stood`);
      if (change === "retracted") standing.delete(finding.id);
      else standing.set(finding.id, finding);
    }
  }
  return { findings: [...standing.values()], verdicts };
}

interface Expected {
  readonly rule: LawRule;
  readonly verdict: Finding["verdict"];
  readonly run: string;
  readonly step: Fact | undefined;
}

function expectedOf(runs: readonly RunFacts[], rules: readonly LawRule[]): Expected[] {
  const scopes = { run: scopesOf(runs, "run"), conversation: scopesOf(runs, "conversation") };
  return rules.flatMap((rule) =>
    scopes[rule.scope]
      .flatMap(rule.judge)
      .flatMap(({ passes, run, step }) =>
        passes ? [] : { rule, run, step, verdict: passes === false ? "fail" : "unknown" },
      ),
  );
}

export function expectAgreement(said: Said, runs: readonly RunFacts[], rules: readonly LawRule[]): void {
  const expected = expectedOf(runs, rules);
  const unexpected = [...said.findings];
  const missing: string[] = [];
  // Those that name a step choose first, as the others take any span.
  for (const { rule, verdict, run, step } of expected.toSorted((a, b) => Number(!a.step) - Number(!b.step))) {
    const index = unexpected.findIndex(
      (finding) =>
        finding.rule.id === rule.id &&
        finding.verdict === verdict &&
        finding.run.id === run &&
        (step?.spanIds.includes(finding.spanId) ?? true),
    );
    if (index >= 0) unexpected.splice(index, 1);
    else missing.push(`${rule.id} ${verdict} in ${run} at ${step?.spanIds.join("/")}`);
  }
  expect({ missing, unexpected: unexpected.map(describeFinding) }).toEqual({ missing: [], unexpected: [] });

  const verdictOf = (id: string): Verdict => {
    const own = expected.filter(({ run, rule }) => run === id && rule.kind !== "efficiency");
    return own.some(({ verdict }) => verdict === "fail") ? "fail" : own.length > 0 ? "unknown" : "pass";
  };
  expect(said.verdicts).toEqual(new Map(runs.map(({ id }) => [id, verdictOf(id)])));
}

export function describeFinding({ rule, verdict, run, spanId, message }: Finding): string {
  return `${rule.id} ${verdict} in ${run.id} at ${spanId}: ${message}`;
}
