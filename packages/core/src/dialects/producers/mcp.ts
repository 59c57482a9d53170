import { textAttribute } from "../../span.ts";
import type { Dialect } from "../dialect.ts";
import { Observation } from "../observation.ts";
import { genAi, readAsGenAi } from "./genai.ts";

/** The OpenTelemetry conventions for MCP. Client and server spans of a call nest, and so become one step. */
export const mcp: Dialect = {
  name: "MCP",
  prefixes: ["mcp."],
  advice: {
    content:
      "have the instrumentation record gen_ai.tool.call.arguments and gen_ai.tool.call.result, which are opt-in",
    conversation: genAi.advice.conversation,
  },
  read(span) {
    const method = textAttribute(span.attributes, "mcp.method.name");
    if (method === undefined) return undefined;
    if (method !== "tools/call") return new Observation(span, "other", "");
    const name =
      textAttribute(span.attributes, "gen_ai.tool.name") ?? textAttribute(span.attributes, "mcp.tool.name");
    return readAsGenAi(span, "tool", name ?? span.name.replace("tools/call ", ""));
  },
};
