import { asksForTools } from "../dialects/generation.ts";
import type { Observation, StepKind } from "../dialects/observation.ts";
import { Unknown } from "../values/unknown.ts";
import { draftReply, draftUserMessage } from "./drafts.ts";
import type { Replay } from "./recall.ts";
import { compareNodes, type SpanNode } from "./span-node.ts";
import { ANY_NAME, type Standing, Step } from "./step.ts";
import { NO_MODEL_CALLS } from "./totals.ts";
import type { Detail } from "./trajectory.ts";

const NO_USER_MESSAGES = new Unknown("content_not_captured", "the user's messages were not captured");
const NO_REPLIES = new Unknown("content_not_captured", "the agent's replies were not captured");
const NO_TOOL_CALLS = new Unknown(
  "content_not_captured",
  "the model asked for tools, but no span or message shows the calls",
);

const NO_HISTORY: Replay["history"] = [];

/** Which kinds of evidence a run's spans hold, and stand-ins for the kinds they lack. */
export class Coverage {
  hasModelOutput = false;
  hasToolSpans = false;
  /** The framework stopped to wait, so a request that nothing answered has not been attempted. */
  isPaused = false;
  #hasUserInput = false;
  /** Model calls that asked for tools without showing which. Log records may still show it. */
  #hiddenRequests: Set<SpanNode> | undefined;
  #firstModelCall: SpanNode | undefined;
  #longestHistory: SpanNode | undefined;
  #hasModelSpans = false;
  #hasReplies = false;
  readonly #detail: Detail;

  constructor(detail: Detail) {
    this.#detail = detail;
  }

  include(node: SpanNode): void {
    const { seen, input } = node;
    if (seen.kind !== "tool" && seen.extras?.pending) this.isPaused = true;
    if (node.isInformant) return;
    if (seen.kind === "tool") this.hasToolSpans = true;
    if (input || seen.extras?.fromLog || (seen.kind === "message" && seen.name === "user")) {
      this.#hasUserInput = true;
    }
    if (node.output || (seen.kind === "message" && seen.name === "assistant")) this.#hasReplies = true;
    if (seen.kind !== "llm") return;
    this.#hasModelSpans = true;
    if (node.output) {
      this.hasModelOutput = true;
      this.#hiddenRequests?.delete(node);
    } else if (!this.hasToolSpans && mayHideRequests(seen)) {
      (this.#hiddenRequests ??= new Set()).add(node);
    }
    if (input) this.#keepBestHistories(node);
  }

  /** The first model call shows what came before the run; the longest history shows what was lost. */
  get replays(): Replay[] {
    const replays: Replay[] = [];
    for (const node of [this.#firstModelCall, this.#longestHistory]) {
      const history = node?.input?.history;
      if (
        node &&
        history?.length &&
        replays[0]?.source !== node.seen &&
        !node.isInsideTool &&
        !node.isOverheard
      ) {
        const repeatedCount = node.dialogue?.repeats ? node.dialogue.repeatedCount : 0;
        replays.push({
          source: node.seen,
          history,
          repeatedCount,
          isOnlyRecord: this.#firstHiddenRequest !== undefined,
        });
      }
    }
    return replays;
  }

  /** Whether a model's input shows the conversation from the user's opening message on. */
  get showsWholePast(): boolean {
    const input = this.#firstModelCall?.input;
    const opening = input?.history[0];
    if (opening) return opening.kind === "message" && opening.role === "user";
    return input !== undefined && input.isFirstTurn && input.userTexts.length > 0;
  }

  draftGaps(first: Observation): Step[] {
    const gaps = this.#hasUserInput ? [] : [draftUserMessage(first, NO_USER_MESSAGES, 0)];
    const hidden = this.#firstHiddenRequest;
    if (hidden) gaps.push(draftGap("tool", hidden, NO_TOOL_CALLS, "real", hidden.endMs));
    if (this.#hasModelSpans || first.extras?.fromLog) return gaps;
    if (this.#detail.modelCalls) gaps.push(draftGap("llm", first, NO_MODEL_CALLS, "real", first.startMs));
    if (this.#detail.assistantMessages && !this.#hasReplies)
      gaps.push(draftReply(first, NO_REPLIES, first.startMs));
    return gaps;
  }

  get #firstHiddenRequest(): Observation | undefined {
    if (this.hasToolSpans || !this.#hiddenRequests) return undefined;
    const hiding = [...this.#hiddenRequests].filter((node) => node.speaks);
    return hiding.length > 0 ? hiding.reduce(earlier).seen : undefined;
  }

  #keepBestHistories(node: SpanNode): void {
    const candidates = [this.#firstModelCall, this.#longestHistory, node];
    const longest = this.#longestHistory;
    const lead = historyLength(node) - historyLength(longest);
    if (lead >= 0) this.#longestHistory = lead > 0 ? node : earlier(longest, node);
    this.#firstModelCall = earlier(this.#firstModelCall, node);
    for (const candidate of candidates) {
      const input =
        candidate !== this.#firstModelCall && candidate !== this.#longestHistory && candidate?.input;
      if (input) input.history = NO_HISTORY;
    }
  }
}

export function draftGap(
  kind: StepKind,
  source: Observation,
  gap: Unknown,
  standing: Standing,
  atMs: number,
): Step {
  const step = new Step(kind, ANY_NAME, source).at(atMs, `/gap/${standing}`, 0).asGap(gap);
  step.standing = standing;
  return step;
}

function mayHideRequests(seen: Observation): boolean {
  if (seen.generation?.output instanceof Unknown || asksForTools(seen)) return true;
  return seen.extras?.lostAttributes === true && seen.generation?.finishReason === undefined;
}

function earlier(current: SpanNode | undefined, node: SpanNode): SpanNode {
  return current && compareNodes(current, node) < 0 ? current : node;
}

function historyLength(node: SpanNode | undefined): number {
  return node?.input?.history.length ?? 0;
}
