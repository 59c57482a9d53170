import type { Span } from "../../span.ts";
import { Content } from "../../values/content.ts";
import { fromJsonText } from "../../values/json.ts";
import { Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { joinEvents, readMessageEvent } from "../messages/events.ts";
import { argumentsContent, unwrapBlocks } from "../messages/message.ts";
import type { Observation } from "../observation.ts";
import { markFailed } from "../tool-status.ts";
import { genAi } from "./genai.ts";

/** Strands Agents: the GenAI conventions, with a tool's content in span events and as content blocks. */
export const strands: Dialect = {
  name: "Strands Agents",
  prefixes: ["gen_ai.event."],
  advice: {
    content: "keep span events: Strands records content there",
    conversation: 'give the agent traceAttributes: { "session.id": … } (trace_attributes in Python)',
  },
  read(span) {
    if (span.attributes.get("gen_ai.event.start_time") === undefined) return undefined;
    const seen = genAi.read(span);
    if (seen?.kind === "tool") readToolContent(span, seen);
    // An agent's figures cover its whole life, earlier runs included.
    if (seen?.kind === "agent") seen.generation!.usage = undefined;
    return seen;
  },
};

function readToolContent({ attributes, events }: Span, seen: Observation): void {
  const field = (event: string, key: string) =>
    events.find(({ name }) => name === event)?.attributes.get(key);
  const { input, output } = joinEvents(
    events.filter(({ name }) => name.endsWith(".details")).map(readMessageEvent),
  );
  const request = input instanceof Unknown ? undefined : input?.[0]?.requests[0];
  const response = output instanceof Unknown ? undefined : output?.[0]?.responses[0];

  if (seen.args instanceof Unknown)
    seen.args = request?.args ?? argumentsContent(field("gen_ai.tool.message", "content"));
  const written = attributes.get("gen_ai.tool.call.result") ?? field("gen_ai.choice", "message");
  const result = unwrapBlocks(fromJsonText(written)) ?? written ?? response?.result;
  if (result !== undefined) seen.result = Content.of(result);
  if (attributes.get("gen_ai.tool.status") === "error")
    markFailed(seen, seen.result instanceof Unknown ? "error" : seen.result.text);
}
