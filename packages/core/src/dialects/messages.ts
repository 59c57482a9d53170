import { Content, CUT_SHORT } from "../values/content.ts";
import { isObject, type Json, type JsonObject, tryParseJson } from "../values/json.ts";
import { trimmed } from "../values/lists.ts";
import { NO_ARGUMENTS, NO_RESULT, Unknown } from "../values/unknown.ts";
import type { Input, Output, PastStep, ToolRequest, ToolResponse } from "./observation.ts";
import { judgeResponse } from "./tool-status.ts";

/** One chat message, whichever form it was written in. */
export interface Message {
  readonly role: "user" | "assistant" | "tool" | "system";
  readonly texts: string[];
  readonly requests: ToolRequest[];
  readonly responses: RawResponse[];
}

export interface RawResponse {
  readonly callId: string | undefined;
  readonly name: string | undefined;
  readonly result: Json | undefined;
  readonly markedFailed: boolean;
}

const ROLES = new Map<Json | undefined, Message["role"]>([
  ["user", "user"],
  ["assistant", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
]);

/** Reads a message list as spans carry it: structured, or as JSON text that a limit may have cut. */
export function readMessages(value: Json | undefined): Message[] | Unknown | undefined {
  if (value === undefined) return undefined;
  const list = typeof value === "string" ? tryParseJson(value) : value;
  if (list === undefined) return CUT_SHORT;
  return Array.isArray(list) ? list.filter(isObject).map(readMessage) : undefined;
}

/** Reads the GenAI conventions' `parts` form and OpenAI's `content` and `tool_calls` form. */
export function readMessage(raw: JsonObject): Message {
  const message: Message = { role: ROLES.get(raw.role) ?? "system", texts: [], requests: [], responses: [] };
  const body = raw.parts ?? raw.content;
  if (typeof body === "string") message.texts.push(body);
  else if (Array.isArray(body)) for (const part of body) readPart(part, message);

  const calls = raw.tool_calls ?? (isObject(raw.function_call) ? [raw.function_call] : undefined);
  if (Array.isArray(calls)) for (const call of calls) if (isObject(call)) readRequest(call, message);

  if (message.role === "tool" && message.responses.length === 0) {
    message.responses.push({
      callId: text(raw.tool_call_id),
      name: text(raw.name),
      result: message.texts.length > 0 ? message.texts.join("\n") : body,
      markedFailed: raw.status === "error" || raw.is_error === true,
    });
  }
  return message;
}

function readPart(part: Json, message: Message): void {
  if (typeof part === "string") message.texts.push(part);
  if (!isObject(part)) return;
  switch (part.type) {
    case "text": {
      const content = text(part.content ?? part.text);
      if (content !== undefined) message.texts.push(content);
      break;
    }
    case "tool_call":
      readRequest(part, message);
      break;
    case "tool_call_response":
      message.responses.push({
        callId: text(part.id),
        name: text(part.name),
        result: part.response === undefined ? part.result : part.response,
        markedFailed: part.is_error === true,
      });
      break;
    default:
  }
}

function readRequest(call: JsonObject, message: Message): void {
  const { name, arguments: args } = isObject(call.function) ? call.function : call;
  if (typeof name !== "string") return;
  message.requests.push({ callId: text(call.id), name, args: argumentsContent(args) });
}

export function argumentsContent(args: Json | undefined): Content | Unknown {
  if (args === undefined) return NO_ARGUMENTS;
  // Models send an empty string for a tool that takes no arguments.
  return Content.of(args === "" || args === null ? {} : args);
}

function text(value: Json | undefined): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function textOf({ texts }: Message): Content | undefined {
  const joined = texts.length === 1 ? texts[0]! : texts.join("\n");
  return joined === "" ? undefined : Content.prose(joined);
}

/** A user message with no text, such as a picture, is still the user's latest word. */
export function userTextOf(message: Message): Content | undefined {
  if (message.role !== "user") return undefined;
  return textOf(message) ?? (message.responses.length === 0 ? Content.prose("") : undefined);
}

function toResponse({ callId, name, result, markedFailed }: RawResponse): ToolResponse {
  const content = result === undefined ? NO_RESULT : Content.of(result);
  return { callId, name, result: content, ...judgeResponse(content, markedFailed) };
}

/** Everything after the model's last own message is new in this call; the rest is replayed. */
export function toInput(messages: readonly Message[]): Input {
  const lastReply = messages.findLastIndex((message) => message.role === "assistant");
  const userTexts: Content[] = [];
  const responses: ToolResponse[] = [];
  const history: PastStep[] = [];
  let unanswered: (PastStep & { kind: "tool" })[] = [];

  for (const [index, message] of messages.entries()) {
    const isNew = index > lastReply;
    if (message.role === "assistant") {
      const said = textOf(message);
      if (said) history.push({ kind: "message", role: "assistant", text: said });
      if (message.requests.length > 0) {
        unanswered = message.requests.map((request) => ({ kind: "tool", request, response: undefined }));
        for (const call of unanswered) history.push(call);
      }
    }
    for (const raw of message.responses) {
      const response = toResponse(raw);
      const call = unanswered.find((past) => !past.response && answers(response, past.request));
      if (call) call.response = response;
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

/** An agent span may list every message of its run; the last text is its answer. */
export function toOutput(messages: readonly Message[], { lastTextOnly = false } = {}): Output {
  if (lastTextOnly) {
    const last = messages
      .findLast(({ role, texts }) => role === "assistant" && texts.length > 0)
      ?.texts.at(-1);
    return { text: last ? Content.prose(last) : undefined, requests: [] };
  }
  // Further messages are alternative choices, of which agents use the first.
  const [first] = messages;
  return { text: first && textOf(first), requests: first?.requests ?? [] };
}

export function answers(response: Pick<RawResponse, "callId" | "name">, request: ToolRequest): boolean {
  if (response.callId !== undefined && request.callId !== undefined)
    return response.callId === request.callId;
  return response.name === undefined || response.name === request.name;
}
