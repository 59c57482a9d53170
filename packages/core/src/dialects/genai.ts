import { countAttribute, type Span, textAttribute } from "../span.ts";
import { Content } from "../values/content.ts";
import { Unknown } from "../values/unknown.ts";
import { argumentsContent, readMessages, toInput, toOutput } from "./messages.ts";
import { type Generation, Observation, type StepKind, type Usage } from "./observation.ts";

const KIND_OF_OPERATION = new Map<string | undefined, StepKind>([
  ["execute_tool", "tool"],
  ["chat", "llm"],
  ["generate_content", "llm"],
  ["text_completion", "llm"],
  ["invoke_agent", "agent"],
  ["invoke_workflow", "agent"],
]);

/** The OpenTelemetry GenAI conventions. A span that ended without an error proves success. */
export function readGenAi(span: Span): Observation | undefined {
  const { attributes } = span;
  const operation = textAttribute(attributes, "gen_ai.operation.name");
  const kind = operation === undefined ? kindFromAttributes(span) : KIND_OF_OPERATION.get(operation);
  if (kind === undefined) return undefined;

  const seen = new Observation(span, kind, nameOf(span, kind) ?? nameAfterOperation(span, operation));
  if (kind === "tool") {
    seen.callId = textAttribute(attributes, "gen_ai.tool.call.id");
    seen.args = argumentsContent(attributes.get("gen_ai.tool.call.arguments"));
    const result = attributes.get("gen_ai.tool.call.result");
    if (result !== undefined) seen.result = Content.of(result);
  } else {
    seen.generation = readGeneration(span, kind === "agent");
  }
  return seen;
}

function kindFromAttributes({ attributes }: Span): StepKind | undefined {
  if (attributes.get("gen_ai.tool.name") !== undefined) return "tool";
  return attributes.get("gen_ai.request.model") === undefined ? undefined : "llm";
}

function modelOf({ attributes }: Span): string | undefined {
  return (
    textAttribute(attributes, "gen_ai.response.model") ?? textAttribute(attributes, "gen_ai.request.model")
  );
}

/** A model call goes by the model that was asked for, which is the name a rule's author knows. */
function nameOf(span: Span, kind: StepKind): string | undefined {
  const { attributes } = span;
  if (kind === "tool") return textAttribute(attributes, "gen_ai.tool.name");
  if (kind === "llm") return textAttribute(attributes, "gen_ai.request.model") ?? modelOf(span);
  return textAttribute(attributes, "gen_ai.agent.name") ?? textAttribute(attributes, "gen_ai.workflow.name");
}

/** The conventions name a span `{operation} {subject}`. */
function nameAfterOperation({ name }: Span, operation: string | undefined): string {
  return operation !== undefined && name.startsWith(`${operation} `)
    ? name.slice(operation.length + 1)
    : name;
}

function readGeneration(span: Span, isAgent: boolean): Generation {
  const { attributes } = span;
  const input = readMessages(attributes.get("gen_ai.input.messages"));
  const output = readMessages(attributes.get("gen_ai.output.messages"));
  const reasons = attributes.get("gen_ai.response.finish_reasons");
  const finishReason = Array.isArray(reasons) ? reasons[0] : reasons;
  return {
    model: modelOf(span),
    provider: textAttribute(attributes, "gen_ai.provider.name") ?? textAttribute(attributes, "gen_ai.system"),
    usage: readUsage(span),
    finishReason: typeof finishReason === "string" ? finishReason : undefined,
    input: input === undefined || input instanceof Unknown ? input : toInput(input),
    output:
      output === undefined || output instanceof Unknown
        ? output
        : toOutput(output, { lastTextOnly: isAgent }),
  };
}

function readUsage({ attributes }: Span): Usage | undefined {
  const input =
    countAttribute(attributes, "gen_ai.usage.input_tokens") ??
    countAttribute(attributes, "gen_ai.usage.prompt_tokens");
  const output =
    countAttribute(attributes, "gen_ai.usage.output_tokens") ??
    countAttribute(attributes, "gen_ai.usage.completion_tokens");
  if (input === undefined && output === undefined) return undefined;
  const cacheRead = countAttribute(attributes, "gen_ai.usage.cache_read.input_tokens") ?? 0;
  const cacheWrite =
    countAttribute(attributes, "gen_ai.usage.cache_write.input_tokens") ??
    countAttribute(attributes, "gen_ai.usage.cache_creation.input_tokens") ??
    0;
  // Some instrumentations pass on Anthropic's input figure, which leaves cached tokens out.
  const cached = cacheRead + cacheWrite;
  return {
    input: input !== undefined && input < cached ? input + cached : input,
    output,
    cacheRead,
    cacheWrite,
  };
}
