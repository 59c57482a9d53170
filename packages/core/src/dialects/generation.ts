// Builds the facts of a model call or agent invocation. Dialects say where the parts are.
import { type Attributes, countAttribute } from "../span.ts";
import { asText, at, type Json } from "../values/json.ts";
import { Unknown } from "../values/unknown.ts";
import { type Messages, toAnswer, toInput, toOutput } from "./messages/dialogue.ts";
import type { Generation, Observation, Usage } from "./observation.ts";

export function emptyGeneration(): Generation {
  return {
    model: undefined,
    provider: undefined,
    responseId: undefined,
    usage: undefined,
    finishReason: undefined,
    input: undefined,
    output: undefined,
  };
}

export function asksForTools({ generation }: Observation): boolean {
  return /tool|function/i.test(generation?.finishReason ?? "");
}

/** Sets whichever of the two lists is given. */
export function setMessages(seen: Observation, input: Messages, output: Messages): void {
  const generation = (seen.generation ??= emptyGeneration());
  if (input) generation.input = input instanceof Unknown ? input : toInput(input);
  if (output instanceof Unknown) generation.output = output;
  else if (output && seen.kind === "agent") generation.output = toAnswer(output);
  else if (output) {
    const reply = toOutput(output);
    // Some producers drop the calls from a reply, which must not read as a reply without calls.
    generation.output = reply.requests.length === 0 && asksForTools(seen) ? undefined : reply;
  }
}

type Count = number | undefined;

export function toUsage(input: Count, output: Count, cacheRead = 0, cacheWrite = 0): Usage | undefined {
  if (input === undefined && output === undefined) return undefined;
  // Some instrumentations pass on Anthropic's input figure, which leaves cached tokens out.
  const cached = cacheRead + cacheWrite;
  return {
    input: input !== undefined && input < cached ? input + cached : input,
    output,
    cacheRead,
    cacheWrite,
  };
}

export interface UsageKeys {
  readonly input: readonly string[];
  readonly output: readonly string[];
  readonly cacheRead: readonly string[];
  readonly cacheWrite: readonly string[];
}

export function readUsage(attributes: Attributes, keys: UsageKeys): Usage | undefined {
  const input = firstCount(attributes, keys.input);
  const output = firstCount(attributes, keys.output);
  return toUsage(
    input,
    output,
    firstCount(attributes, keys.cacheRead),
    firstCount(attributes, keys.cacheWrite),
  );
}

function firstCount(attributes: Attributes, keys: readonly string[]): Count {
  for (const key of keys) {
    const count = countAttribute(attributes, key);
    if (count !== undefined) return count;
  }
  return undefined;
}

/** Fills in from the provider's or LangChain's raw response what the attributes lack or have lost. */
export function completeFromResponse(generation: Generation, response: Json | undefined): void {
  const message = at(response, "generations", 0, 0, "message", "kwargs") ?? response;
  generation.responseId ??= asText(at(message, "response_metadata", "id") ?? at(message, "id"));
  generation.model ??= asText(at(message, "response_metadata", "model_name") ?? at(message, "model"));
  const raw = usageIn(at(message, "usage_metadata") ?? at(message, "usageMetadata") ?? at(message, "usage"));
  const own = generation.usage;
  if (!raw || !own) generation.usage ??= raw;
  else
    generation.usage = toUsage(
      own.input ?? raw.input,
      own.output ?? raw.output,
      own.cacheRead || raw.cacheRead,
      own.cacheWrite || raw.cacheWrite,
    );
}

function usageIn(usage: Json | undefined): Usage | undefined {
  const count = (...paths: string[]): Count =>
    paths.map((path) => at(usage, ...path.split("."))).find((value) => typeof value === "number");
  const anthropicRead = count("cache_read_input_tokens");
  const anthropicWrite = count("cache_creation_input_tokens");
  const input = count("input_tokens", "prompt_tokens", "promptTokenCount", "prompt_token_count");
  return toUsage(
    input === undefined ? undefined : input + (anthropicRead ?? 0) + (anthropicWrite ?? 0),
    count("output_tokens", "completion_tokens", "candidatesTokenCount", "candidates_token_count"),
    anthropicRead ??
      count(
        "input_token_details.cache_read",
        "input_tokens_details.cached_tokens",
        "prompt_tokens_details.cached_tokens",
        "cachedContentTokenCount",
        "cached_content_token_count",
      ),
    anthropicWrite ?? count("input_token_details.cache_creation"),
  );
}
