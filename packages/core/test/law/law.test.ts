// The law of docs/verdicts.md. LAW_SEED picks other cases, and LAW_RUNS sets how many each test tries.
import { Engine } from "@railspan/core";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { describeFinding, expectAgreement, standingAfter } from "./audit.ts";
import { asExported, decode, disorder, exporters, inDisorder, SETTINGS, stream } from "./delivery.ts";
import { avoidableRetractions } from "./limits.ts";
import { conversationPlan } from "./plans.ts";
import { compile, RULES } from "./rules.ts";
import { actOut } from "./scenarios.ts";

const { LAW_SEED, LAW_RUNS } = process.env;
const options = { seed: Number(LAW_SEED ?? 1), numRuns: Number(LAW_RUNS ?? 800), unbiased: true };
/** Other seeds or fewer runs may miss a rare verdict. */
const checksCoverage = LAW_SEED === undefined && LAW_RUNS === undefined;

const plans = fc.array(conversationPlan, { minLength: 1, maxLength: 2 });

/** With every rule nearly every run fails, so one rule alone is what tests the verdicts of runs. */
const ruleIds = fc.option(fc.constantFrom(...RULES.map(({ id }) => id)), { nil: "all", freq: 2 });
const rulesFor = (chosen: string) => RULES.filter(({ id }) => chosen === "all" || chosen === id);

/** These read only what every scenario shows: names, times and statuses. */
const NEVER_UNKNOWN =
  /^(?:requires|at-most|tool-calls|llm-calls|steps|duration|states|followed-by-within)\.|^requires-within\.run/;
/** No late span can shorten a run. */
const NEVER_RETRACTED = /^duration\./;

function rulesWithout(label: string, seen: ReadonlySet<string>, except?: RegExp): string[] {
  const ids = checksCoverage ? RULES.map(({ id }) => id) : [];
  return ids.filter((id) => !except?.test(id) && !seen.has(`${id} ${label}`));
}

describe("the law", { timeout: 60_000 + 100 * options.numRuns }, () => {
  it("finds in a whole set of spans what the reference finds", () => {
    const seen = new Set<string>();
    const property = fc.property(plans, ruleIds, (plan, chosen) => {
      const { spans, runs } = actOut(plan);
      const rules = rulesFor(chosen);
      const engine = new Engine(compile(rules));
      engine.ingest({ spans: decode({ spans }).spans }, 0);
      const reports = engine.finish();
      const findings = reports.flatMap((report) => report.findings);
      expectAgreement(
        { findings, verdicts: new Map(reports.map(({ id, verdict }) => [id, verdict])) },
        runs,
        rules,
      );
      for (const { rule, verdict } of findings) seen.add(`${rule.id} ${verdict}`);
    });
    fc.assert(property, options);
    expect(rulesWithout("fail", seen)).toEqual([]);
    expect(rulesWithout("unknown", seen, NEVER_UNKNOWN)).toEqual([]);
  });

  it("leaves the same findings standing for any order, batching, duplication and pauses", () => {
    const seen = new Set<string>();
    const property = fc.property(plans, ruleIds, disorder, (plan, chosen, how) => {
      const { spans, runs } = actOut(plan);
      const rules = rulesFor(chosen);
      const events = stream(compile(rules), inDisorder(spans, how), SETTINGS[how.settings]);
      expectAgreement(standingAfter(events), runs, rules);
      for (const event of events)
        seen.add(event.type === "finding" ? `${event.finding.rule.id} ${event.change}` : event.type);
    });
    fc.assert(property, options);
    expect(rulesWithout("retracted", seen, NEVER_RETRACTED)).toEqual([]);
    expect(seen.has("run_revised") || !checksCoverage).toBe(true);
  });

  it("retracts nothing that it could have waited out, when spans come as exporters send them", () => {
    const property = fc.property(plans, ruleIds, exporters, (plan, chosen, processes) => {
      const { spans, runs } = actOut(plan);
      const rules = rulesFor(chosen);
      const batches = asExported(spans, processes);
      const events = stream(compile(rules), batches);
      expect(avoidableRetractions(events, batches, runs).map(describeFinding)).toEqual([]);
      expectAgreement(standingAfter(events), runs, rules);
    });
    fc.assert(property, options);
  });
});
