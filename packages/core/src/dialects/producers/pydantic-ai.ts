import { firstText, textAttribute } from "../../span.ts";
import { Content } from "../../values/content.ts";
import { Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { readUsage, type UsageKeys } from "../generation.ts";
import { answerOf } from "../messages/dialogue.ts";
import { argumentsContent } from "../messages/message.ts";
import { genAi, readAsGenAi } from "./genai.ts";

const TOTALS: UsageKeys = {
  input: ["gen_ai.aggregated_usage.input_tokens"],
  output: ["gen_ai.aggregated_usage.output_tokens"],
  cacheRead: ["gen_ai.aggregated_usage.cache_read.input_tokens"],
  cacheWrite: ["gen_ai.aggregated_usage.cache_creation.input_tokens"],
};

/** Pydantic AI's agent and tool spans, under their older names too. Its model spans follow the conventions. */
export const pydanticAi: Dialect = {
  name: "Pydantic AI",
  prefixes: ["logfire."],
  advice: {
    content: "leave include_content on in InstrumentationSettings",
    conversation: genAi.advice.conversation,
  },
  read(span) {
    const { attributes } = span;
    if (attributes.get("logfire.msg") === undefined) return undefined;
    if (attributes.get("agent_name") !== undefined) {
      const seen = readAsGenAi(span, "agent", firstText(attributes, ["gen_ai.agent.name", "agent_name"]));
      const answer = textAttribute(attributes, "final_result");
      seen.generation!.usage ??= readUsage(attributes, TOTALS);
      if (answer !== undefined) seen.generation!.output = answerOf(answer);
      return seen;
    }
    if (attributes.get("gen_ai.tool.name") === undefined) return undefined;
    const seen = readAsGenAi(span, "tool");
    const response = attributes.get("tool_response");
    if (seen.args instanceof Unknown) seen.args = argumentsContent(attributes.get("tool_arguments"));
    if (response !== undefined) seen.result = Content.of(response);
    return seen;
  },
};
