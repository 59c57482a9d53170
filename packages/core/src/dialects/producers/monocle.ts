import { type Attributes, countAttribute, firstText, type Span, textAttribute } from "../../span.ts";
import { Content, valueOf } from "../../values/content.ts";
import { asText, at, fromJsonText, isObject, type Json } from "../../values/json.ts";
import { NO_STATUS, Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { emptyGeneration, setMessages, toUsage } from "../generation.ts";
import { setToolInput } from "../langchain.ts";
import { answerOf, readMessages, toInput } from "../messages/dialogue.ts";
import { Observation } from "../observation.ts";

const NOTHING: Attributes = new Map();

/** Monocle: `span.type` gives the kind, entities the names, and span events the content. */
export const monocle: Dialect = {
  name: "Monocle",
  prefixes: ["span.type"],
  advice: {
    content: "keep span events: Monocle records content there",
    conversation: 'wrap each turn in monocle_trace_scope("agentic.session", id)',
  },
  read(span) {
    const { attributes } = span;
    const type = textAttribute(attributes, "span.type");
    if (type === undefined || attributes.get("workflow.name") === undefined) return undefined;
    const seen = readByType(span, type) ?? new Observation(span, "other", "");
    seen.conversationId = firstText(attributes, [
      "scope.agentic.session",
      "scope.session",
      "scope.conversation",
    ]);
    return seen;
  },
};

function readByType(span: Span, type: string): Observation | undefined {
  if (type === "inference" || type === "inference.framework") return readModelCall(span);
  const name = textAttribute(span.attributes, "entity.1.name") ?? span.name;
  const response = eventOf(span, "data.output").get("response");
  if (type === "agentic.invocation") {
    const agent = new Observation(span, "agent", name);
    agent.generation = {
      ...emptyGeneration(),
      output: asText(response) === undefined ? undefined : answerOf(asText(response)),
    };
    return agent;
  }
  if (type !== "agentic.tool.invocation" && type !== "agentic.mcp.invocation") return undefined;
  return readTool(span, name, response);
}

function readTool(span: Span, name: string, response: Json | undefined): Observation {
  const tool = new Observation(span, "tool", name);
  const written = eventOf(span, "data.input").get("input");
  const input = Array.isArray(written) && written.length === 1 ? written[0] : written;
  setToolInput(tool, typeof input === "string" ? input.replace(/^input: /, "") : input);
  const args = valueOf(tool.args);
  // CrewAI adds the fingerprints of its agent and task to every call. They are not the model's arguments.
  if (
    !(args instanceof Unknown) &&
    isObject(args) &&
    at(args, "security_context", "agent_fingerprint") !== undefined
  ) {
    const { security_context: _, ...own } = args;
    tool.args = Content.of(own);
  }
  // A span around an async tool that was not awaited ends before the tool runs.
  if (asText(response)?.startsWith("<coroutine object ")) tool.ok = NO_STATUS;
  else if (response !== undefined) tool.result = Content.of(response);
  return tool;
}

function eventOf({ events }: Span, name: string): Attributes {
  return events.find((event) => event.name === name)?.attributes ?? NOTHING;
}

function readModelCall(span: Span): Observation {
  const model = textAttribute(span.attributes, "entity.2.name");
  const metadata = eventOf(span, "metadata");
  const seen = new Observation(span, "llm", model ?? span.name);
  seen.generation = {
    ...emptyGeneration(),
    model,
    provider: textAttribute(span.attributes, "entity.1.type")?.replace("inference.", ""),
    usage: toUsage(countAttribute(metadata, "prompt_tokens"), countAttribute(metadata, "completion_tokens")),
    finishReason: textAttribute(metadata, "finish_reason"),
  };
  const input = eventOf(span, "data.input").get("input");
  const prompt = readMessages(Array.isArray(input) ? input.map(toMessage) : undefined);
  // Its history holds no usable calls, so only what was said is taken from it.
  const said = prompt instanceof Unknown ? prompt : prompt?.filter(({ role }) => role !== "tool");
  setMessages(seen, said, readMessages([toMessage(eventOf(span, "data.output").get("response"))]));
  const given = seen.generation.input;
  // Results come without ids, so only a sole one can be told to answer the latest call.
  if (prompt && !(prompt instanceof Unknown) && given && !(given instanceof Unknown)) {
    const isSoleAndLast = prompt.findIndex(({ role }) => role === "tool") === prompt.length - 1;
    if (isSoleAndLast) seen.generation.input = { ...given, responses: toInput(prompt).responses };
  }
  return seen;
}

/** A message is a map from its role to its content, or from "tools" to its calls. */
function toMessage(written: Json | undefined): Json {
  const json = fromJsonText(written);
  const [role, content] = isObject(json) ? (Object.entries(json)[0] ?? []) : [];
  if (role === undefined || content === undefined) return null;
  if (role !== "tools" || !Array.isArray(content)) return { role, content };
  const tool_calls = content.map((call) => {
    const args = at(call, "tool_arguments");
    // It leaves the arguments of a streamed call empty.
    return {
      id: at(call, "tool_id") ?? null,
      name: at(call, "tool_name") ?? null,
      ...(args ? { args } : {}),
    };
  });
  return { role: "assistant", tool_calls };
}
