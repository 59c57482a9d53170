// Messages that come as events, on a span or as log records: one event for each message up to
// version 1.36 of the GenAI conventions, and one with whole lists since.
import { type Attributes, attributesToObject } from "../../span.ts";
import { at, fromJsonText, isObject, type Json, type JsonObject } from "../../values/json.ts";
import { Unknown } from "../../values/unknown.ts";
import { type Messages, readMessages } from "./dialogue.ts";
import { type Message, readMessage } from "./message.ts";

export interface MessageEvent {
  readonly name: string;
  readonly attributes: Attributes;
  readonly logBody?: Json;
}

export interface EventContent {
  readonly input: Messages;
  readonly output: Messages;
}

const ROLE_OF_EVENT = new Map(
  ["system", "user", "assistant", "tool"].map((role) => [`gen_ai.${role}.message`, role]),
);

export function readMessageEvent({ name, attributes, logBody }: MessageEvent): EventContent {
  const role = ROLE_OF_EVENT.get(name);
  if (role === undefined && name !== "gen_ai.choice") {
    const list = (key: string, oldKey: string): Messages =>
      readMessages(attributes.get(key) ?? at(logBody, key) ?? attributes.get(oldKey));
    return {
      input: list("gen_ai.input.messages", "gen_ai.prompt"),
      output: list("gen_ai.output.messages", "gen_ai.completion"),
    };
  }
  const body = fromJsonText(logBody ?? attributes.get("gen_ai.event.content"));
  const fields = isObject(body) ? body : attributesToObject(attributes);
  if (role !== undefined) return { input: toMessages(role, fields), output: undefined };
  if (Number(fields.index) > 0) return { input: undefined, output: undefined };
  const { message = fields.content } = fields;
  return {
    input: undefined,
    output: toMessages("assistant", isObject(message) ? message : { content: message ?? null }),
  };
}

export function joinEvents(contents: readonly EventContent[]): EventContent {
  const join = (lists: readonly Messages[]): Messages =>
    lists.find((list) => list instanceof Unknown) ??
    (lists.some(Boolean)
      ? lists.flatMap((list) => (list instanceof Unknown ? [] : (list ?? [])))
      : undefined);
  return {
    input: join(contents.map(({ input }) => input)),
    output: join(contents.map(({ output }) => output)),
  };
}

function toMessages(role: string, fields: JsonObject): Message[] {
  // Content blocks come as JSON text on span events, and ADK nests a whole Gemini message.
  const blocks =
    typeof fields.content === "string" && fields.content.startsWith('[{"')
      ? fromJsonText(fields.content)
      : undefined;
  const isBlockList =
    Array.isArray(blocks) && (role !== "tool" || blocks.some((block) => at(block, "toolResult")));
  const content = at(fields.content, "parts") ?? (isBlockList ? blocks : fields.content);
  const written = {
    role,
    tool_calls: fromJsonText(fields.tool_calls) ?? null,
    tool_call_id: fields.id ?? null,
  };
  const message = readMessage(
    content === undefined || content === null || content === "<elided>" ? written : { ...written, content },
  );
  if (!message) return [];
  message.isHidden =
    message.texts.length + message.requests.length + message.responses.length === 0 &&
    !Array.isArray(content);
  return [message];
}
