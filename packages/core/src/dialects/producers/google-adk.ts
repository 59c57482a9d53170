import { type Span, textAttribute } from "../../span.ts";
import { Content } from "../../values/content.ts";
import { at, fromJsonText, isObject, type Json, stringifyJson } from "../../values/json.ts";
import { Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { completeFromResponse, setMessages } from "../generation.ts";
import { type Messages, readMessages } from "../messages/dialogue.ts";
import { argumentsContent, emptyMessage } from "../messages/message.ts";
import { Observation } from "../observation.ts";
import { markFailed, markPaused } from "../tool-status.ts";
import { readAsGenAi } from "./genai.ts";

/** Google's Agent Development Kit. A tool that returns a map with `error` has failed. */
export const googleAdk: Dialect = {
  name: "Google ADK",
  prefixes: ["gcp.vertex.agent."],
  advice: {
    content: "unset ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=false",
    conversation: "run each turn in the same session",
  },
  read(span) {
    const { attributes } = span;
    const request = attributes.get("gcp.vertex.agent.llm_request");
    if (request === undefined) return undefined;
    const isTool = attributes.get("gcp.vertex.agent.tool_call_args") !== undefined;
    const seen = isTool ? readTool(span) : readModelCall(span, request);
    seen.conversationId = textAttribute(attributes, "gcp.vertex.agent.session_id");
    return seen;
  },
};

function readTool(span: Span): Observation {
  const args = span.attributes.get("gcp.vertex.agent.tool_call_args");
  // The span that joins the responses of parallel calls.
  if (args === "N/A") return new Observation(span, "other", "");
  const seen = readAsGenAi(span, "tool");
  const written = span.attributes.get("gcp.vertex.agent.tool_response");
  // With capture off, both are an empty map.
  if (written === "{}" && args === "{}") return seen;
  seen.args = argumentsContent(args);
  if (written === undefined) return seen;

  const response = fromJsonText(written);
  // ADK wraps a result that is no map.
  const isWrapped = isObject(response) && Object.keys(response).join() === "result";
  seen.result = Content.of(isWrapped ? response.result! : written);
  const error = at(response, "error");
  if (typeof error === "string" && error.includes("requires confirmation")) markPaused(seen);
  else if (error) markFailed(seen, typeof error === "string" ? error : stringifyJson(error));
  return seen;
}

function readModelCall(span: Span, request: Json): Observation {
  const seen = readAsGenAi(span, "llm");
  const written = span.attributes.get("gcp.vertex.agent.llm_response");
  const response = fromJsonText(written);
  completeFromResponse(seen.generation!, response);
  setMessages(seen, withoutRetellings(readMessages(request)), readMessages(response ?? written));
  return seen;
}

/** After a hand-off, ADK retells the other agent's steps as user messages. They are not the user's. */
function withoutRetellings(messages: Messages): Messages {
  if (!messages || messages instanceof Unknown) return messages;
  return messages.map((message) =>
    message.texts[0]?.startsWith("For context:") ? emptyMessage("assistant") : message,
  );
}
