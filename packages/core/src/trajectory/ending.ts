import { OUTCOME_EVENT } from "../dialects/producers/railspan.ts";
import { valueOf } from "../values/content.ts";
import { isObject, type JsonObject } from "../values/json.ts";
import { NO_TEXT, Unknown } from "../values/unknown.ts";
import type { Step } from "./step.ts";

export const END_REASONS = ["completed", "error", "length", "content_filter"] as const;
export type EndReason = (typeof END_REASONS)[number];

/** The name of an outcome that was reported without one. */
const DEFAULT_OUTCOME = "task";

/** The agent's last word to the user. Unknown if a later model call's reply was not captured. */
export function finalTextOf(steps: readonly Step[]): string | Unknown {
  const agent = lastToEnd(steps, "agent");
  if (agent && !(agent.result instanceof Unknown)) return agent.result.text;
  const reply = steps.findLast(
    (step) => step.kind === "message" && step.name === "assistant" && step.happened,
  );
  if (!reply || reply.result instanceof Unknown || reply.result.incompleteness) return NO_TEXT;
  const model = lastToEnd(steps, "llm");
  const isHidden = model && model.startMs >= reply.startMs && model.source.generation?.output === undefined;
  return isHidden && model.result instanceof Unknown ? NO_TEXT : reply.result.text;
}

export function endReasonOf(steps: readonly Step[]): EndReason {
  const model = lastToEnd(steps, "llm");
  if ((lastToEnd(steps, "agent") ?? model)?.ok === false) return "error";
  const finishReason = model?.source.generation?.finishReason ?? "";
  if (/length|max.?tokens/i.test(finishReason)) return "length";
  return /filter|safety|refusal/i.test(finishReason) ? "content_filter" : "completed";
}

/** What the application reported, by name; the latest report of each name stands. */
export function outcomesOf(steps: readonly Step[], untilMs = Infinity): Map<string, JsonObject> {
  const outcomes = new Map<string, JsonObject>();
  for (const step of steps) {
    if (step.kind !== "event" || step.name !== OUTCOME_EVENT || step.startMs > untilMs) continue;
    const data = valueOf(step.args);
    if (data instanceof Unknown || !isObject(data)) continue;
    outcomes.set(typeof data.name === "string" ? data.name : DEFAULT_OUTCOME, data);
  }
  return outcomes;
}

export function taskSuccessOf(steps: readonly Step[]): boolean | undefined {
  const success = outcomesOf(steps).get(DEFAULT_OUTCOME)?.success;
  return typeof success === "boolean" ? success : undefined;
}

function lastToEnd(steps: readonly Step[], kind: Step["kind"]): Step | undefined {
  let last: Step | undefined;
  for (const step of steps) {
    if (step.kind !== kind || !step.happened) continue;
    // Rounding can make a sub-agent seem to end just after the agent around it.
    const margin = kind === "agent" ? 1 : 0;
    if (!last || step.endMs > last.endMs + margin) last = step;
  }
  return last;
}
