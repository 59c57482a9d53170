import type { TestSpan } from "./spans.ts";
import { says, TraceBuilder } from "./trace-builder.ts";

export interface ChatMessage {
  readonly role: string;
  readonly content?: string | null;
  readonly tool_calls?: readonly { id: string; function: { name: string; arguments: string } }[];
  readonly tool_call_id?: string;
  readonly status?: string;
}

export interface ChatLog {
  readonly id: string;
  readonly messages: readonly ChatMessage[];
}

export interface Rendering {
  /** With "new", a model span holds only what the user just said, and no output. */
  readonly messages: "new" | "history";
  /** One trace for each user turn, tied together by a conversation id on each root. */
  readonly tracePerTurn?: boolean;
  readonly startMs?: number;
}

/** The spans that an instrumented agent would have sent for a chat log, in the order they end. */
export function spansOfChat({ id, messages }: ChatLog, rendering: Rendering): TestSpan[] {
  const spans: TestSpan[] = [];
  const rootOptions = rendering.tracePerTurn ? { conversation: id } : {};
  const history: object[] = [];
  let unheard: object[] = [];
  let trace = new TraceBuilder(id, rendering.startMs);

  for (const [index, message] of messages.entries()) {
    const { role, content, tool_calls: calls = [] } = message;
    if (
      role === "user" &&
      rendering.tracePerTurn &&
      unheard.length === 0 &&
      index > 0 &&
      index < messages.length - 1
    ) {
      const root = trace.root(rootOptions);
      spans.push(root);
      trace = new TraceBuilder(`${id}/${index}`, root.endMs + 10);
    }
    const written = toGenAi(message);
    if (role === "user") unheard.push(written);
    if (role === "assistant") {
      const carried =
        rendering.messages === "history"
          ? { input: history, output: [written] }
          : unheard.length > 0 && { input: unheard };
      const attributes = {
        "gen_ai.response.model": "gpt-4o-2024-08-06",
        "gen_ai.response.finish_reasons": [calls.length > 0 ? "tool_calls" : "stop"],
      };
      spans.push(trace.llm({ tokens: [2000 + 90 * (index % 100), 60], attributes, ...carried }));
      unheard = [];
    }
    const call = role === "tool" && findCall(messages, index);
    if (call) {
      const outcome = message.status === "error" ? { error: content ?? "" } : { result: content ?? "" };
      spans.push(trace.tool(call.function.name, call.function.arguments, { callId: call.id, ...outcome }));
    }
    if (rendering.messages === "history") history.push(written);
  }
  return [...spans, trace.root(rootOptions)];
}

function findCall(
  messages: readonly ChatMessage[],
  answerIndex: number,
): NonNullable<ChatMessage["tool_calls"]>[number] | undefined {
  let index = answerIndex;
  while (messages[index]?.role === "tool") index--;
  return messages[index]?.tool_calls?.find(({ id }) => id === messages[answerIndex]?.tool_call_id);
}

function toGenAi({ role, content, tool_calls: calls = [], tool_call_id: callId }: ChatMessage): object {
  if (role === "tool") return says.result(callId, content);
  const text = content ? [{ type: "text", content }] : [];
  const requests = calls.map(({ id, function: call }) => ({
    type: "tool_call",
    id,
    name: call.name,
    arguments: JSON.parse(call.arguments),
  }));
  return { role, parts: [...text, ...requests] };
}
