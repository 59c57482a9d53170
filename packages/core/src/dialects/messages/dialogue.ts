// From a list of messages to what a model call was given and what it answered.
import { Content, CUT_SHORT } from "../../values/content.ts";
import { at, fromJsonText, isObject, type Json } from "../../values/json.ts";
import { trimmed } from "../../values/lists.ts";
import { NO_ARGUMENTS, NO_RESULT, type Unknown } from "../../values/unknown.ts";
import { ANY_NAME, type Input, type Output, type PastStep, type ToolResponse } from "../observation.ts";
import { judgeResponse, plainResult } from "../tool-status.ts";
import { answers, type Message, type RawResponse, readMessage, textOf, userTextOf } from "./message.ts";

/** Undefined if there is no such content; an Unknown if there is, but cut short. */
export type Messages = readonly Message[] | Unknown | undefined;

/** Reads messages as spans carry them: structured or as JSON text, bare or inside a request or response. */
export function readMessages(value: Json | undefined): Messages {
  if (value === undefined) return undefined;
  const json = fromJsonText(value);
  if (json === undefined) return typeof value === "string" && /^\s*[[{]/.test(value) ? CUT_SHORT : undefined;
  // A streamed reply may be recorded as a list of one whole response.
  const whole = at(json, 0, "object") === "response" ? at(json, 0)! : json;
  const list = Array.isArray(whole) ? whole : listWithin(whole);
  const messages: Message[] = [];
  // LangChain has a list of prompts, each a list of messages.
  for (const item of Array.isArray(list?.[0]) ? list[0] : (list ?? [])) {
    const message = isObject(item) ? readMessage(item) : undefined;
    if (message) messages.push(message);
  }
  return messages.length > 0 ? messages : undefined;
}

function listWithin(json: Json): Json[] | undefined {
  if (!isObject(json)) return undefined;
  if (typeof json.role === "string") return [json];
  if (typeof json.input === "string" && "model" in json) return [{ role: "user", content: json.input }];
  const reply =
    at(json, "choices", 0, "message") ??
    at(json, "generations", 0, 0, "message") ??
    at(json, "candidates", 0, "content") ??
    at(json, "output", "message") ??
    json.content;
  return isObject(reply)
    ? [reply]
    : [json.messages, json.contents, json.output, json.input].find(Array.isArray);
}

type PastCall = PastStep & { kind: "tool" };

/** Everything after the model's last own message is new in this call; the rest is replayed. */
export function toInput(messages: readonly Message[]): Input {
  const lastReply = messages.findLastIndex((message) => message.role === "assistant");
  const userTexts: Content[] = [];
  const responses: ToolResponse[] = [];
  const history: PastStep[] = [];
  let unanswered: PastCall[] = [];

  for (const [index, message] of messages.entries()) {
    const isNew = index > lastReply;
    if (message.role === "assistant") {
      const said = textOf(message);
      if (said) history.push({ kind: "message", role: "assistant", text: said });
      if (message.requests.length > 0 && unanswered.some(({ response }) => response)) unanswered = [];
      for (const request of message.requests) {
        const call: PastCall = { kind: "tool", request, response: undefined };
        unanswered.push(call);
        history.push(call);
      }
    }
    for (const raw of message.responses) {
      const response = toResponse(raw);
      const call = unanswered.find((past) => !past.response && answers(response, past.request));
      if (call) call.response = response;
      // Some producers drop the calls from a history and keep their answers.
      else
        history.push({
          kind: "tool",
          response,
          request: { callId: raw.callId, name: raw.name ?? ANY_NAME, args: NO_ARGUMENTS },
        });
      if (isNew) responses.push(response);
    }
    const asked = userTextOf(message);
    if (asked && isNew) userTexts.push(asked);
    else if (asked) history.push({ kind: "message", role: "user", text: asked });
  }
  return {
    userTexts: trimmed(userTexts),
    responses: trimmed(responses),
    history: trimmed(history),
    isFirstTurn: lastReply < 0,
  };
}

function toResponse({ callId, name, result, markedFailed }: RawResponse): ToolResponse {
  const content = result === undefined ? NO_RESULT : Content.of(result);
  return { callId, name, ...judgeResponse(content, markedFailed), result: plainResult(content) };
}

/** One response may come as several messages, one for each of its items. */
export function toOutput(messages: readonly Message[]): Output {
  const replies = messages.filter(({ role }) => role !== "user" && role !== "tool");
  const texts = replies.flatMap((reply) => reply.texts);
  const text = replies.some(({ isHidden }) => isHidden)
    ? Content.hidden()
    : textOf({ role: "assistant", texts, requests: [], responses: [] });
  return { text, requests: trimmed(replies.flatMap(({ requests }) => requests)) };
}

/** An agent span may list every message of its run; the last text is its answer. */
export function toAnswer(messages: readonly Message[]): Output {
  return answerOf(
    messages.findLast(({ role, texts }) => role === "assistant" && texts.length > 0)?.texts.at(-1),
  );
}

export function answerOf(text: string | undefined): Output {
  return { text: text ? Content.prose(text) : undefined, requests: [] };
}
