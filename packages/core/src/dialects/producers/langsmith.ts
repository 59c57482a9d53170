import { firstText, type Span, textAttribute } from "../../span.ts";
import { at, fromJsonText, isObject } from "../../values/json.ts";
import type { Dialect } from "../dialect.ts";
import { completeFromResponse, setMessages } from "../generation.ts";
import { setToolInput, setToolOutput, toolMessageIn } from "../langchain.ts";
import { readMessages } from "../messages/dialogue.ts";
import { Observation } from "../observation.ts";
import { readAsGenAi } from "./genai.ts";

const CONVERSATION_KEYS = ["thread_id", "session_id", "conversation_id"].map(
  (name) => `langsmith.metadata.${name}`,
);

const READERS = new Map([
  ["tool", readTool],
  ["llm", readModelCall],
]);

/** LangSmith's OpenTelemetry export, which puts each run's inputs and outputs in the old prompt attributes. */
export const langSmith: Dialect = {
  name: "LangSmith",
  prefixes: ["langsmith."],
  advice: {
    content: "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS",
    conversation: "pass a thread_id in the config of each turn",
  },
  read(span) {
    const { attributes } = span;
    const kind = textAttribute(attributes, "langsmith.span.kind")?.toLowerCase();
    if (kind === undefined) return undefined;
    const seen = READERS.get(kind)?.(span) ?? new Observation(span, "other", "");
    seen.conversationId = firstText(attributes, CONVERSATION_KEYS);
    seen.agent = textAttribute(attributes, "langsmith.metadata.lc_agent_name");
    return seen;
  },
};

function readTool(span: Span): Observation {
  const seen = readAsGenAi(
    span,
    "tool",
    firstText(span.attributes, ["gen_ai.tool.name", "langsmith.trace.name"]) ?? span.name,
  );
  const written = span.attributes.get("gen_ai.prompt");
  const inputs = fromJsonText(written);
  // Hidden inputs are an empty map, and a call without arguments has {"input": "{}"}.
  if (isObject(inputs) && Object.keys(inputs).length > 0)
    setToolInput(seen, Object.keys(inputs).length === 1 ? (inputs.input ?? inputs) : inputs);
  else if (inputs === undefined) setToolInput(seen, written);
  const outputs = span.attributes.get("gen_ai.completion");
  if (outputs !== "{}")
    setToolOutput(seen, toolMessageIn(outputs) ? outputs : (at(fromJsonText(outputs), "output") ?? outputs));
  return seen;
}

function readModelCall(span: Span): Observation {
  const seen = readAsGenAi(span, "llm");
  const written = span.attributes.get("gen_ai.completion");
  const response = fromJsonText(written);
  completeFromResponse(seen.generation!, response);
  setMessages(seen, readMessages(span.attributes.get("gen_ai.prompt")), readMessages(response ?? written));
  return seen;
}
