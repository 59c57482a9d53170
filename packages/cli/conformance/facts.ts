// One shape for what really happened in a capture and for what `check` says of it.
import { type Capture, isPublic } from "./captures.ts";

/** Stands for a value that a public capture holds and its expected file leaves out. */
export const RECORDED = "(a value from the capture)";

export interface Call {
  readonly name: string | null;
  readonly args: unknown;
  readonly ok: boolean | null;
}

export interface RunFacts {
  readonly conversation: string | null;
  readonly tools: readonly Call[];
  readonly llm_calls: number | null;
  readonly input_tokens: number | null;
  readonly output_tokens: number | null;
  readonly final_text: string | null;
}

export function trueFacts(capture: Capture): RunFacts[] {
  const { conversation_id, runs } = capture.expected;
  if (!isPublic(capture)) return runs.map((run) => factsOf({ ...run, conversation: conversation_id }));
  // No tool fails in a public capture.
  return runs.map((run) =>
    factsOf({
      ...run,
      conversation: RECORDED,
      tools: run.tools.map((name) => ({ name, args: RECORDED, ok: true })),
      final_text: RECORDED,
    }),
  );
}

export function reportedFacts(capture: Capture, runs): RunFacts[] {
  if (!isPublic(capture)) return runs.map((run) => factsOf(inRequestedOrder(run, capture)));
  const traced = (value) => (value !== null && isIn(capture.text, value) ? RECORDED : value);
  return runs.map((run) =>
    factsOf({
      ...run,
      conversation: traced(run.conversation),
      tools: run.tools.map((call) => ({ ...call, args: traced(call.args) })),
      final_text: traced(run.final_text),
    }),
  );
}

function factsOf({ conversation, tools, llm_calls, input_tokens, output_tokens, final_text }): RunFacts {
  const calls = tools.map(({ name, args, ok }) => ({ name, args, ok }));
  return { conversation, tools: calls, llm_calls, input_tokens, output_tokens, final_text };
}

/** Calls that were requested together may start in either order, so such a pair is put in the model's. */
function inRequestedOrder(run, { expected }: Capture) {
  const tools = [...run.tools];
  for (const { tools: calls } of expected.runs) {
    for (const [index, first] of calls.entries()) {
      const second = calls[index + 1];
      const isSwapped = tools[index]?.name === second?.name && tools[index + 1]?.name === first.name;
      if (first.model_turn === second?.model_turn && first.name !== second?.name && isSwapped)
        tools.splice(index, 2, tools[index + 1], tools[index]);
    }
  }
  return { ...run, tools };
}

/** Word by word, because a capture has its content under layers of escapes. */
function isIn(text: string, value: unknown): boolean {
  const words = typeof value === "string" ? (value.match(/[\w-]+/g) ?? []) : [];
  if (value === null || typeof value !== "object") return words.every((word) => text.includes(word));
  return Object.entries(value).every(([key, member]) => text.includes(key) && isIn(text, member));
}
