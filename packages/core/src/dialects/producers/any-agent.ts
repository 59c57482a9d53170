import { asText, at, fromJsonText, type Json } from "../../values/json.ts";
import type { Dialect } from "../dialect.ts";
import { answerOf } from "../messages/dialogue.ts";
import { argumentsContent } from "../messages/message.ts";
import type { ToolRequest } from "../observation.ts";
import { genAi, readAsGenAi } from "./genai.ts";

/** any-agent's model spans, whose reply is in `gen_ai.output`. Its other spans read as plain GenAI. */
export const anyAgent: Dialect = {
  name: "any-agent",
  prefixes: ["gen_ai.output"],
  advice: {
    content: "keep any-agent's default callbacks, which record content",
    conversation: genAi.advice.conversation,
  },
  read(span) {
    const reply = span.attributes.get("gen_ai.output");
    if (reply === undefined || span.attributes.get("gen_ai.operation.name") !== "call_llm") return undefined;
    const seen = readAsGenAi(span, "llm");
    const requests = requestsIn(fromJsonText(reply));
    seen.generation!.output ??= requests.length > 0 ? { text: undefined, requests } : answerOf(asText(reply));
    return seen;
  },
};

function requestsIn(reply: Json | undefined): ToolRequest[] {
  return (Array.isArray(reply) ? reply : []).flatMap((call) => {
    const name = asText(at(call, "tool.name"));
    return name === undefined
      ? []
      : { callId: undefined, name, args: argumentsContent(at(call, "tool.args")) };
  });
}
