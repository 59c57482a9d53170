import { type AttributeValues, spanIdOf, type TestSpan, traceIdOf } from "./spans.ts";

export interface SpanOptions
  extends Pick<TestSpan, "error" | "events" | "service" | "flags" | "droppedAttributesCount"> {
  /** Names the span, for `parent`. The root is "root". */
  readonly id?: string;
  /** The root by default; null for none. */
  readonly parent?: string | null;
  /** By default each span starts 10 ms after the one built before it, and takes 5 ms. */
  readonly at?: number;
  readonly until?: number;
  readonly conversation?: string;
  readonly attributes?: AttributeValues;
}

export interface ToolOptions extends SpanOptions {
  readonly result?: unknown;
  readonly callId?: string;
}

export interface GenerationOptions extends SpanOptions {
  readonly model?: string;
  readonly tokens?: readonly [input: number, output: number];
  readonly input?: readonly object[];
  readonly output?: readonly object[];
}

const asText = (value: unknown): string | undefined =>
  typeof value === "string" ? value : JSON.stringify(value);

/** Writes the spans of one trace as the GenAI conventions have them. */
export class TraceBuilder {
  readonly traceId: string;
  readonly #label: string;
  readonly #startMs: number;
  #clockMs: number;
  #count = 0;

  constructor(label = "trace", startMs = 0) {
    this.traceId = traceIdOf(label);
    this.#label = label;
    this.#startMs = startMs;
    this.#clockMs = startMs;
  }

  span(name: string, attributes: AttributeValues = {}, options: SpanOptions = {}): TestSpan {
    const { id = String(this.#count++), parent = "root", at = this.#clockMs + 10, until = at + 5 } = options;
    this.#clockMs = Math.max(this.#clockMs, at, until - 5);
    return {
      traceId: this.traceId,
      spanId: spanIdOf(`${this.#label}/${id}`),
      parentSpanId: parent === null ? undefined : spanIdOf(`${this.#label}/${parent}`),
      name,
      startMs: at,
      endMs: until,
      attributes: { ...attributes, "gen_ai.conversation.id": options.conversation, ...options.attributes },
      error: options.error,
      events: options.events,
      service: options.service,
      flags: options.flags,
      droppedAttributesCount: options.droppedAttributesCount,
    };
  }

  /** Without `args`, the span has none, as with content capture off. */
  tool(name: string, args?: unknown, options: ToolOptions = {}): TestSpan {
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": options.callId,
      "gen_ai.tool.call.arguments": asText(args),
      "gen_ai.tool.call.result": asText(options.result),
    };
    return this.span(`execute_tool ${name}`, attributes, options);
  }

  llm(options: GenerationOptions = {}): TestSpan {
    const { model = "gpt-4o" } = options;
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.request.model": model,
    };
    return this.span(`chat ${model}`, { ...attributes, ...generationAttributes(options) }, options);
  }

  agent(name: string, options: GenerationOptions = {}): TestSpan {
    const attributes = { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name };
    return this.span(`invoke_agent ${name}`, { ...attributes, ...generationAttributes(options) }, options);
  }

  /** An agent span around everything built so far. */
  root(options: GenerationOptions & { name?: string } = {}): TestSpan {
    const around = { id: "root", parent: null, at: this.#startMs, until: this.#clockMs + 10 };
    return this.agent(options.name ?? "support", { ...around, ...options });
  }

  user(text: string, options?: SpanOptions): TestSpan {
    return this.span("message", { "railspan.message.role": "user", "railspan.message.text": text }, options);
  }

  event(name: string, data: object = {}, options?: SpanOptions): TestSpan {
    return this.span("event", { "railspan.event.name": name, "railspan.event.data": asText(data) }, options);
  }
}

function generationAttributes({ tokens, input, output }: GenerationOptions): AttributeValues {
  return {
    "gen_ai.usage.input_tokens": tokens?.[0],
    "gen_ai.usage.output_tokens": tokens?.[1],
    "gen_ai.input.messages": asText(input),
    "gen_ai.output.messages": asText(output),
  };
}

/** Messages in the form of the GenAI conventions. */
export const says = {
  user: (content: string): object => ({ role: "user", parts: [{ type: "text", content }] }),
  assistant: (content: string): object => ({ role: "assistant", parts: [{ type: "text", content }] }),
  calls: (...calls: [id: string | undefined, name: string, args: unknown][]): object => ({
    role: "assistant",
    parts: calls.map(([id, name, args]) => ({ type: "tool_call", id, name, arguments: args })),
  }),
  result: (id: string | undefined, response: unknown): object => ({
    role: "tool",
    parts: [{ type: "tool_call_response", id, response }],
  }),
};
