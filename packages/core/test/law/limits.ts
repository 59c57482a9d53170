// The retractions that no engine could avoid while it sends findings when docs/verdicts.md says.
// A span is exported when it ends, so a call that is still running is invisible, however early it began.
import type { Finding } from "@railspan/core";
import type { TestSpan } from "@railspan/testing";
import type { Batch, Heard } from "./delivery.ts";
import type { Fact, RunFacts } from "./facts.ts";

/** The rules that read when another call started, and how long after the judged step that may be. */
const READS_STARTS: readonly (readonly [rulePrefix: string, laterByMs: number])[] = [
  ["loop", 0],
  ["states", 0],
  ["followed-by-within", 5000],
];

export function avoidableRetractions(
  events: readonly Heard[],
  batches: readonly Batch[],
  runs: readonly RunFacts[],
): Finding[] {
  const raisedAfter = new Map<string, number>();
  return events.flatMap((event) => {
    if (event.type !== "finding") return [];
    const { change, finding, batchCount } = event;
    if (change === "raised") raisedAfter.set(finding.id, batchCount);
    if (change !== "retracted") return [];
    const arrived = batches.slice(0, raisedAfter.get(finding.id)).flatMap(({ spans }) => spans);
    return restsOnUnseenCall(finding, runs, arrived) ? [] : [finding];
  });
}

function restsOnUnseenCall(
  finding: Finding,
  runs: readonly RunFacts[],
  arrived: readonly TestSpan[],
): boolean {
  const own = runs.find(({ id }) => id === finding.run.id)!;
  const judged = own.steps.find(({ spanIds }) => spanIds.includes(finding.spanId));
  if (!judged) return false;
  const isInScope = (run: RunFacts): boolean =>
    run === own || (finding.rule.scope === "conversation" && run.chat === own.chat);
  const steps = runs.filter(isInScope).flatMap((run) => run.steps);
  // A step of another run is of no use until that run's conversation id is in.
  const isIn = ({ run, spanIds }: Fact): boolean =>
    arrived.some(({ spanId }) => spanId === spanIds[0]) &&
    (run === own.id ||
      arrived.some(({ traceId, attributes }) => traceId === run && attributes["gen_ai.conversation.id"]));

  const laterByMs = READS_STARTS.find(([prefix]) => finding.rule.id.startsWith(prefix))?.[1];
  // A run whose id was lost with its root comes back as history, with no times to hold against a deadline.
  const hasLostRun = runs.some((run) => isInScope(run) && run.conversationId !== own.conversationId);
  if (laterByMs && hasLostRun && runs.some((run) => isInScope(run) && run.history.length > 0)) return true;
  return steps.some((call) => {
    if (call.kind !== "tool" || call === judged) return false;
    if (call.startMs > (laterByMs ? judged.endMs + laterByMs : judged.startMs + 1)) return false;
    if (!call.hasNoSpan) return laterByMs !== undefined && !isIn(call);
    // A call without a span is shown by the model call that hears its answer.
    const hearer = steps.find(
      ({ kind, run, agent, startMs }) =>
        kind === "llm" && run === call.run && agent === call.agent && startMs >= Math.floor(call.endMs),
    );
    return !isIn(hearer!);
  });
}
