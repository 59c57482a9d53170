import { type Span, textAttribute } from "../../span.ts";
import { valueOf } from "../../values/content.ts";
import { asText, at, fromJsonText, isObject } from "../../values/json.ts";
import { NO_ARGUMENTS, Unknown } from "../../values/unknown.ts";
import type { Dialect } from "../dialect.ts";
import { setMessages } from "../generation.ts";
import { answerOf, readMessages } from "../messages/dialogue.ts";
import { emptyMessage, type Message } from "../messages/message.ts";
import { Observation } from "../observation.ts";
import { markFailed } from "../tool-status.ts";
import { genAi } from "./genai.ts";
import { replyOf } from "./vercel-ai.ts";

/** Mastra: the GenAI conventions, with a rejected call reported in its result. */
export const mastra: Dialect = {
  name: "Mastra",
  prefixes: ["mastra."],
  advice: {
    content: "leave hideInput and hideOutput off in tracingOptions",
    conversation: "pass memory: { thread, resource } on each turn",
  },
  read(span) {
    const { attributes } = span;
    if (attributes.get("mastra.span.type") === undefined) return undefined;
    const seen =
      (retellsPausedCall(span) ? undefined : (genAi.read(span) ?? readStep(span))) ??
      new Observation(span, "other", "");
    seen.conversationId = textAttribute(attributes, "mastra.metadata.threadId");
    if (seen.kind === "tool") readRejection(seen);
    else if (seen.kind === "llm") readHistory(span, seen);
    else if (seen.kind === "agent") {
      const answer = asText(at(fromJsonText(attributes.get("mastra.agent_run.output")), "text"));
      if (answer !== undefined) seen.generation!.output = answerOf(answer);
    }
    return seen;
  },
};

/** A resumed run opens with a copy of the step and model call before the pause, which no provider answered. */
function retellsPausedCall({ attributes }: Span): boolean {
  if (attributes.get("mastra.metadata.resumed") !== true) return false;
  const type = attributes.get("mastra.span.type");
  if (type === "model_step") return attributes.get("mastra.model_step.step_index") === 0;
  const hasContent =
    attributes.get("gen_ai.input.messages") ?? attributes.get("mastra.completion_start_time");
  return type === "model_inference" && hasContent === undefined;
}

/** A model span lacks its reply. The step around it has that, and so is read as a second span of the call. */
function readStep(span: Span): Observation | undefined {
  const output = fromJsonText(span.attributes.get("mastra.model_step.output"));
  const calls = at(output, "toolCalls");
  if (!Array.isArray(calls)) return undefined;
  const seen = new Observation(span, "llm", "");
  setMessages(seen, undefined, replyOf(at(output, "text"), calls.filter(isObject)));
  return seen;
}

function readRejection(seen: Observation): void {
  if (seen.result instanceof Unknown || !seen.result.opening(16).startsWith('{"error"')) return;
  const result = valueOf(seen.result);
  if (!(result instanceof Unknown) && at(result, "error") === true)
    markFailed(seen, asText(at(result, "message")) ?? "error");
}

function readHistory({ attributes }: Span, seen: Observation): void {
  const messages = readMessages(attributes.get("gen_ai.input.messages"));
  if (Array.isArray(messages)) setMessages(seen, messages.map(withPlaceholdersRead), undefined);
}

/** In a history, a call is only "[tool: NAME]" and its answer "[tool-result: NAME]". */
function withPlaceholdersRead(message: Message): Message {
  const read = emptyMessage(message.role);
  for (const text of message.texts) {
    const prose = text.replaceAll(
      /\[tool(-result)?: ([^\]]+)\]/g,
      (_, isResult: string | undefined, name: string) => {
        if (isResult)
          read.responses.push({ callId: undefined, name, result: undefined, markedFailed: false });
        else read.requests.push({ callId: undefined, name, args: NO_ARGUMENTS });
        return "";
      },
    );
    if (prose.trim() !== "") read.texts.push(prose);
  }
  return message.role !== "user" && read.requests.length + read.responses.length > 0 ? read : message;
}
