import type { Counter, Histogram, Meter } from "@opentelemetry/api";
import type { EngineEvent, Finding, FindingChange, RunSummary, Unknown } from "@railspan/core";
import { CappedValues, type Labels, RunLabels } from "./labels.ts";

/** 1, 2, 5, 10, 20, 50 and so on. */
function buckets(fromExponent: number, toExponent: number): number[] {
  const exponents = Array.from({ length: toExponent - fromExponent + 1 }, (_, index) => fromExponent + index);
  return exponents.flatMap((exponent) => [1, 2, 5].map((digit) => Number(`${digit}e${exponent}`)));
}

function createInstruments(meter: Meter) {
  const counter = (name: string, description: string): Counter => meter.createCounter(name, { description });
  const histogram = (
    name: string,
    description: string,
    unit: string,
    explicitBucketBoundaries: number[],
  ): Histogram => meter.createHistogram(name, { description, unit, advice: { explicitBucketBoundaries } });
  return {
    runs: counter("railspan.runs", "Closed runs, by their first verdict"),
    revisions: counter("railspan.run.revisions", "Changes to the verdict of a closed run"),
    violations: counter("railspan.violations", "Findings with the verdict fail"),
    unknowns: counter("railspan.unknowns", "Findings with the verdict unknown"),
    retractions: counter("railspan.retractions", "Findings that a late span overturned"),
    tasks: counter("railspan.tasks", "Task outcomes that applications reported"),
    loops: counter("railspan.loops", "Runs in which a call or a cycle of calls came three times running"),
    calls: counter("railspan.tool.calls", "Tool calls in closed runs"),
    errors: counter(
      "railspan.tool.errors",
      "Failed tool calls, by whether the same tool succeeded later in the run",
    ),
    invalid: counter("railspan.tool.invalid_calls", "Calls to an unknown tool or with rejected arguments"),
    duplicates: counter(
      "railspan.tool.duplicate_calls",
      "Repeats of a successful call with the same arguments and result",
    ),
    // Names end in their unit, so that backends which append one spell them as /metrics does.
    steps: histogram("railspan.run.steps", "Tool and model calls per run", "{step}", buckets(0, 3)),
    duration: histogram("railspan.run.duration_seconds", "Duration of a run", "s", buckets(-1, 3)),
    tokens: histogram("railspan.run.tokens", "Input and output tokens per run", "{token}", buckets(2, 6)),
    cost: histogram("railspan.run.cost_usd", "Cost of a run's model calls", "{USD}", buckets(-4, 1)),
  };
}

/** What an agent dashboard shows: findings as they are sent, and each run when it closes. */
export class RunMetrics {
  readonly #labels: RunLabels;
  readonly #tools = new CappedValues();
  readonly #instruments: ReturnType<typeof createInstruments>;

  constructor(meter: Meter, slices: readonly string[]) {
    this.#labels = new RunLabels(slices);
    this.#instruments = createInstruments(meter);
  }

  record(event: EngineEvent): void {
    const { revisions, tasks } = this.#instruments;
    if (event.type === "finding") this.#recordFinding(event.change, event.finding);
    else if (event.type === "run_closed") this.#recordRun(event.summary);
    else if (event.type === "task")
      tasks.add(1, { ...this.#labels.of(event.run), success: String(event.success) });
    else
      revisions.add(1, { ...this.#labels.of(event.run), previous: event.previous, verdict: event.verdict });
  }

  #recordFinding(change: FindingChange, { rule, verdict, reason, run }: Finding): void {
    if (change === "revised") return;
    const labels = { ...this.#labels.of(run), rule: rule.id, kind: rule.kind, severity: rule.severity };
    if (change === "retracted") this.#instruments.retractions.add(1, { ...labels, verdict });
    else if (verdict === "fail") this.#instruments.violations.add(1, labels);
    else this.#instruments.unknowns.add(1, { ...labels, reason });
  }

  #recordRun({ run, verdict, totals, conduct }: RunSummary): void {
    const instruments = this.#instruments;
    const labels = this.#labels.of(run);
    instruments.runs.add(1, { ...labels, verdict });
    recordIfKnown(instruments.steps, totals.steps, labels);
    recordIfKnown(instruments.duration, totals.durationSeconds, labels);
    recordIfKnown(instruments.tokens, totals.tokens, labels);
    recordIfKnown(instruments.cost, totals.costUsd, labels);

    if (conduct.callCount > 0) instruments.calls.add(conduct.callCount, labels);
    if (conduct.hasLoop) instruments.loops.add(1, labels);
    for (const tool of conduct.duplicateCalls)
      instruments.duplicates.add(1, { ...labels, tool: this.#tools.admit(tool) });
    for (const { tool, invalid, recovered } of conduct.failedCalls) {
      if (invalid) instruments.invalid.add(1, labels);
      // An invalid call's name may be the model's invention, which must not use up the cap.
      instruments.errors.add(1, {
        ...labels,
        tool: invalid ? "_invalid" : this.#tools.admit(tool),
        recovered: String(recovered),
      });
    }
  }
}

function recordIfKnown(histogram: Histogram, value: number | Unknown, labels: Labels): void {
  if (typeof value === "number") histogram.record(value, labels);
}
