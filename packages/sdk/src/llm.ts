import { type Span, SpanKind } from "@opentelemetry/api";
import { type PerCall, resolve } from "./agent.ts";
import { setContent } from "./content.ts";
import { type ModelResponse, readModelResponse } from "./model-response.ts";
import { type AnyFunction, wrap } from "./wrap.ts";

export interface LlmOptions<F extends AnyFunction> {
  /** Such as "openai" or "aws.bedrock". It picks the price where several providers serve a model. */
  readonly provider?: string;
  /** Reads a response that is in neither OpenAI's form nor Anthropic's. */
  readonly response?: (result: Awaited<ReturnType<F>>) => ModelResponse;
  /** Also records the text of the reply. Requested tool calls are always recorded. */
  readonly captureText?: boolean;
}

/**
 * Records each call of `fn` as a `chat` span, with its token usage and the tool calls it asks for.
 *
 * @example const complete = llm("gpt-4o", (messages) => openai.chat.completions.create({ model: "gpt-4o", messages }));
 */
export function llm<F extends AnyFunction>(model: PerCall<F, string>, fn: F, options: LlmOptions<F> = {}): F {
  const read: AnyFunction = options.response ?? readModelResponse;
  return wrap(fn, {
    start(parameters) {
      const name = resolve(model, parameters);
      const attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": name,
        "gen_ai.provider.name": options.provider,
      };
      return { name: name ? `chat ${name}` : "chat", kind: SpanKind.CLIENT, attributes };
    },
    describeResult: (span, result) => describeResponse(span, read(result), options.captureText ?? false),
  });
}

function describeResponse(span: Span, response: ModelResponse, captureText: boolean): void {
  span.setAttributes({
    "gen_ai.response.model": response.model,
    "gen_ai.response.finish_reasons":
      response.finishReason === undefined ? undefined : [response.finishReason],
    "gen_ai.usage.input_tokens": response.inputTokens,
    "gen_ai.usage.output_tokens": response.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": response.cacheReadTokens,
    "gen_ai.usage.cache_write.input_tokens": response.cacheWriteTokens,
  });
  const parts = [
    ...(captureText && response.text ? [{ type: "text", content: response.text }] : []),
    ...(response.toolCalls ?? []).map((call) => ({ type: "tool_call", ...call })),
  ];
  if (parts.length > 0) setContent(span, "gen_ai.output.messages", [{ role: "assistant", parts }]);
}
