import type { Rule } from "../rules/rule.ts";
import type { Step } from "../trajectory/step.ts";
import type { UnknownReason } from "../values/unknown.ts";
import type { Run } from "./run.ts";

export type Verdict = "pass" | "fail" | "unknown";

/** Whose run it is. The agent and slices may sit on spans that have not arrived yet. */
export interface RunIdentity {
  /** The chat log's id, else the trace id. */
  readonly id: string;
  readonly conversationId: string | undefined;
  readonly service: string;
  readonly agent: string | undefined;
  /** In the order of the `slices` setting. */
  readonly slices: readonly (string | undefined)[];
}

export interface Finding {
  /** Derived from the rule and the offending step or run, so a replay gives the same id. */
  readonly id: string;
  readonly rule: Rule;
  readonly verdict: "fail" | "unknown";
  /** One sentence. It never quotes arguments, results or messages. */
  readonly message: string;
  readonly reason: UnknownReason | undefined;
  readonly run: RunIdentity;
  readonly traceId: string;
  readonly spanId: string;
  /** Undefined if the finding concerns the run as a whole. */
  readonly step: Step | undefined;
  readonly evidence: Step | undefined;
}

/**
 * - `raised`: a new finding, or an `unknown` that has become a `fail`.
 * - `revised`: the same verdict, now pointing at another step or giving another reason.
 * - `retracted`: a late span overturned it.
 */
export type FindingChange = "raised" | "revised" | "retracted";

export interface RunReport extends RunIdentity {
  readonly verdict: Verdict;
  /** In order, with paused calls, replayed steps and gaps among them; see `Step.happened`. */
  readonly steps: readonly Step[];
  readonly findings: readonly Finding[];
}

export function identityOf(run: Run, sliceCount: number): RunIdentity {
  const { first } = run;
  const outermost = run.trajectory.outermostAgent ?? first;
  const trace = run.traces.find(({ id }) => id === first.seen.traceId);
  return {
    id: run.id,
    conversationId: run.conversation.id,
    service: outermost.seen.service,
    agent: outermost.seen.kind === "agent" ? outermost.seen.name : outermost.seen.agent,
    slices:
      sliceCount === 0 ? [] : Array.from({ length: sliceCount }, (_, index) => trace?.sliceValue(index)),
  };
}

/** Findings of kind `efficiency` are only tracked. */
export function verdictOf(findings: readonly Finding[]): Verdict {
  const binding = findings.filter(({ rule }) => rule.kind !== "efficiency");
  if (binding.some(({ verdict }) => verdict === "fail")) return "fail";
  return binding.length > 0 ? "unknown" : "pass";
}
