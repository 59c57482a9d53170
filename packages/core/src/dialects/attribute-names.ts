import * as z from "zod";
import { type Attributes, firstText, type Span } from "../span.ts";
import type { Json } from "../values/json.ts";
import { keyedObject, namesSchema } from "../yaml-file.ts";

/** The fields that a user can point at attributes of their own, and the conventions' name for each. */
const CONVENTIONAL_KEYS = {
  conversation_id: "gen_ai.conversation.id",
  agent_name: "gen_ai.agent.name",
  tool_name: "gen_ai.tool.name",
  tool_call_id: "gen_ai.tool.call.id",
  tool_arguments: "gen_ai.tool.call.arguments",
  tool_result: "gen_ai.tool.call.result",
  model: "gen_ai.request.model",
  input_tokens: "gen_ai.usage.input_tokens",
  output_tokens: "gen_ai.usage.output_tokens",
  input_messages: "gen_ai.input.messages",
  output_messages: "gen_ai.output.messages",
};

/** From the conventions' name of an attribute to the user's own names for it. */
export type AttributeNames = ReadonlyMap<string, readonly string[]>;

export const attributeNamesSchema: z.ZodType<AttributeNames> = keyedObject(
  Object.fromEntries(Object.keys(CONVENTIONAL_KEYS).map((field) => [field, namesSchema.optional()])),
).transform(
  (written) =>
    new Map(
      Object.entries(CONVENTIONAL_KEYS).flatMap(([field, key]) =>
        written[field] ? [[key, written[field]]] : [],
      ),
    ),
);

/** The span as if its producer had used the conventions' names. The user's own attributes win. */
export function withConventionalNames(span: Span, names: AttributeNames): Span {
  const { traceId, spanId, parentSpanId, hasRemoteParent, name, startMs, endMs, status, statusMessage } =
    span;
  const { droppedAttributesCount, events, resource } = span;
  const attributes = new Renamed(span.attributes, names);
  return {
    traceId,
    spanId,
    parentSpanId,
    hasRemoteParent,
    name,
    startMs,
    endMs,
    status,
    statusMessage,
    droppedAttributesCount,
    events,
    resource,
    attributes,
  };
}

export function ownConversationId({ attributes, resource }: Span, names: AttributeNames): string | undefined {
  const keys = names.get(CONVENTIONAL_KEYS.conversation_id);
  return keys && (firstText(attributes, keys) ?? firstText(resource, keys));
}

class Renamed implements Attributes {
  readonly #attributes: Attributes;
  readonly #names: AttributeNames;

  constructor(attributes: Attributes, names: AttributeNames) {
    this.#attributes = attributes;
    this.#names = names;
  }

  get size(): number {
    return this.#attributes.size;
  }

  get(key: string): Json | undefined {
    for (const own of this.#names.get(key) ?? []) {
      const value = this.#attributes.get(own);
      if (value !== undefined) return value;
    }
    return this.#attributes.get(key);
  }

  keys(): Iterable<string> {
    return this.#attributes.keys();
  }
}
