import { isRecord } from "./content.ts";

/** What Railspan records of a model's response. */
export interface ModelResponse {
  readonly model?: string | undefined;
  readonly finishReason?: string | undefined;
  /** All input tokens, cached ones included. */
  readonly inputTokens?: number | undefined;
  readonly outputTokens?: number | undefined;
  readonly cacheReadTokens?: number | undefined;
  readonly cacheWriteTokens?: number | undefined;
  readonly text?: string | undefined;
  readonly toolCalls?: readonly ModelToolCall[] | undefined;
}

export interface ModelToolCall {
  readonly id?: string | undefined;
  readonly name: string;
  readonly arguments?: unknown;
}

/** Reads a response of OpenAI's Chat Completions or Responses API, or of Anthropic's Messages API. */
export function readModelResponse(response: unknown): ModelResponse {
  const usage = at(response, "usage");
  const choice = at(response, "choices", "0");
  const parts = listOf(
    at(choice, "message", "tool_calls") ?? at(response, "output") ?? at(response, "content"),
  );
  const anthropicRead = countOf(at(usage, "cache_read_input_tokens"));
  const cacheWriteTokens = countOf(at(usage, "cache_creation_input_tokens"));
  const input = countOf(at(usage, "prompt_tokens") ?? at(usage, "input_tokens"));
  const inputDetails = at(usage, "prompt_tokens_details") ?? at(usage, "input_tokens_details");
  const blocks = parts.flatMap((part) =>
    at(part, "type") === "text" ? (textOf(at(part, "text")) ?? []) : [],
  );
  return {
    model: textOf(at(response, "model")),
    finishReason: textOf(at(choice, "finish_reason") ?? at(response, "stop_reason")),
    // Anthropic counts cached tokens apart from its input figure.
    inputTokens: input === undefined ? undefined : input + (anthropicRead ?? 0) + (cacheWriteTokens ?? 0),
    outputTokens: countOf(at(usage, "completion_tokens") ?? at(usage, "output_tokens")),
    cacheReadTokens: anthropicRead ?? countOf(at(inputDetails, "cached_tokens")),
    cacheWriteTokens,
    text: textOf(at(choice, "message", "content") ?? at(response, "output_text") ?? blocks.join("\n")),
    toolCalls: parts.flatMap(toToolCall),
  };
}

function toToolCall(part: unknown): ModelToolCall[] {
  if (!["function", "function_call", "tool_use"].includes(textOf(at(part, "type")) ?? "")) return [];
  const call = at(part, "function") ?? part;
  const name = textOf(at(call, "name"));
  const id = textOf(at(part, "call_id") ?? at(part, "id"));
  return name === undefined ? [] : [{ id, name, arguments: at(call, "arguments") ?? at(call, "input") }];
}

function at(value: unknown, ...path: string[]): unknown {
  return path.reduce(
    (parent, key) => (isRecord(parent) || Array.isArray(parent) ? Reflect.get(parent, key) : undefined),
    value,
  );
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

function countOf(value: unknown): number | undefined {
  return typeof value === "number" ? value : undefined;
}
