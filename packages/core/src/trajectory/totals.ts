import type { Pricing } from "../prices.ts";
import { NO_TIMES, NO_USAGE, Unknown } from "../values/unknown.ts";
import type { Step } from "./step.ts";

export const NO_MODEL_CALLS = new Unknown("usage_not_captured", "no model call was recorded");

export function tokensOf({ usage }: Step, side: "input" | "output"): number | Unknown {
  if (usage === undefined) return 0;
  return usage instanceof Unknown ? usage : (usage[side] ?? NO_USAGE);
}

export function costOf({ usage, source }: Step, pricing: Pricing): number | Unknown {
  if (usage === undefined) return 0;
  return usage instanceof Unknown ? usage : pricing.costUsd(source, usage);
}

export interface Totals {
  readonly toolCalls: number | Unknown;
  readonly llmCalls: number | Unknown;
  /** Tool calls and model calls. */
  readonly steps: number | Unknown;
  readonly inputTokens: number | Unknown;
  readonly outputTokens: number | Unknown;
  readonly tokens: number | Unknown;
  readonly costUsd: number | Unknown;
  readonly durationSeconds: number | Unknown;
}

/** `steps` is a whole timeline, gaps included, because a gap makes a total unknown. */
export function totalsOf(steps: readonly Step[], pricing: Pricing): Totals {
  let toolCalls: number | Unknown = 0;
  let modelCalls = 0;
  let hasUsage = false;
  let inputTokens: number | Unknown = 0;
  let outputTokens: number | Unknown = 0;
  let costUsd: number | Unknown = 0;
  let startMs = Infinity;
  let endMs = -Infinity;
  for (const step of steps) {
    if (step.standing !== "real") continue;
    if (step.kind === "tool") toolCalls = add(toolCalls, step.gap ?? 1);
    if (step.kind === "llm") modelCalls++;
    if (step.usage !== undefined) {
      hasUsage = true;
      inputTokens = add(inputTokens, tokensOf(step, "input"));
      outputTokens = add(outputTokens, tokensOf(step, "output"));
      costUsd = add(costUsd, costOf(step, pricing));
    }
    if (step.kind !== "event" && step.hasRealTimes) {
      startMs = Math.min(startMs, step.startMs);
      endMs = Math.max(endMs, step.endMs);
    }
  }
  if (!hasUsage && modelCalls === 0) inputTokens = outputTokens = costUsd = NO_MODEL_CALLS;
  return {
    toolCalls,
    llmCalls: modelCalls === 0 ? NO_MODEL_CALLS : modelCalls,
    steps: add(toolCalls, modelCalls),
    inputTokens,
    outputTokens,
    tokens: add(inputTokens, outputTokens),
    costUsd,
    durationSeconds: endMs < startMs ? NO_TIMES : (endMs - startMs) / 1000,
  };
}

function add(total: number | Unknown, amount: number | Unknown): number | Unknown {
  if (typeof total !== "number") return total;
  return typeof amount === "number" ? total + amount : amount;
}
