import { isObject, type Json, type JsonObject, parseJson, type Span, type SpanEvent } from "@railspan/core";
import { Decoded, NO_SPAN_ID, toInteger } from "../decoded.ts";
import { statusOf } from "../json/traces.ts";
import { idOf, listOf, objectOf, textOf } from "../json/values.ts";

type Tags = Map<string, Json>;

const LIST_OF_SCALARS = /^\[(?:".*"|[-\dtf][^"[{ ]*)\]$/s;
/** What a user, model or tool said stays text, even if it reads like a list. */
const CONTENT_KEY =
  /(?:content|arguments|args|result|value|[._]input|output|response|text|prompt|message|data)$/;

/** What Jaeger's UI downloads and its HTTP API answers: traces under `data`, or one of them alone. */
export function decodeJaegerDocument(document: JsonObject): Decoded[] | undefined {
  const { data, errors } = document;
  if (isTrace(document)) return [decodeTrace(document)];
  const isAnswer = "data" in document && "total" in document && "errors" in document;
  if (isAnswer && Array.isArray(errors) && isObject(errors[0]))
    throw new Error(`Jaeger answered with an error: ${JSON.stringify(textOf(errors[0].msg))}`);
  if (!Array.isArray(data) || !(data.some(isTrace) || (isAnswer && data.length === 0))) return undefined;
  return data.map((trace) => decodeTrace(objectOf(trace, 'an item of "data"')));
}

function isTrace(value: Json): boolean {
  if (!isObject(value) || !Array.isArray(value.spans)) return false;
  return "processes" in value || value.spans.some((span) => isObject(span) && "operationName" in span);
}

function decodeTrace(trace: JsonObject): Decoded {
  if (!("spans" in trace)) throw new TypeError('a Jaeger trace has no "spans"');
  const processes = Object.entries(objectOf(trace.processes ?? {}, '"processes"'));
  const resources = new Map(processes.map(([id, process]) => [id, resourceOf(process)]));
  const decoded = new Decoded();
  for (const span of listOf(trace, "spans")) decoded.addSpan(() => readSpan(objectOf(span, "it"), resources));
  return decoded;
}

function readSpan(span: JsonObject, resources: ReadonlyMap<string, Tags>): Span {
  const tags = tagsOf(span, "tags");
  const traceId = paddedIdOf(span.traceID, 16, "traceID");
  const startMicros = microsOf(span.startTime, "startTime");
  const isMarkedFailed = tags.get("error") === true || tags.get("error") === "true";
  return {
    traceId,
    spanId: paddedIdOf(span.spanID, 8, "spanID"),
    parentSpanId: parentOf(span, traceId),
    hasRemoteParent: false,
    name: textOf(span.operationName),
    startMs: startMicros / 1000,
    endMs: (startMicros + microsOf(span.duration ?? 0, "duration")) / 1000,
    status: isMarkedFailed ? "error" : statusOf(tags.get("otel.status_code")),
    statusMessage: textOf(tags.get("otel.status_description")),
    attributes: tags,
    droppedAttributesCount: Number(tags.get("otel.dropped_attributes_count")) || 0,
    events: listOf(span, "logs").map(eventOf),
    resource: resources.get(textOf(span.processID)) ?? resourceOf(span.process ?? {}),
  };
}

/** Other references are what OpenTelemetry calls links. */
function parentOf(span: JsonObject, traceId: string): string {
  const parent = listOf(span, "references")
    .filter(isObject)
    .find(
      ({ refType, traceID }) =>
        refType === "CHILD_OF" && paddedIdOf(traceID ?? traceId, 16, "reference") === traceId,
    );
  const id = paddedIdOf(parent?.spanID ?? span.parentSpanID, 8, "parent's spanID");
  return id === NO_SPAN_ID ? "" : id;
}

function eventOf(written: Json): SpanEvent {
  const log = objectOf(written, "a log");
  const attributes = tagsOf(log, "fields");
  const name = textOf(attributes.get("event") ?? attributes.get("message"));
  attributes.delete("event");
  return { name, timeMs: microsOf(log.timestamp, "log's timestamp") / 1000, attributes };
}

function resourceOf(written: Json): Tags {
  const process = objectOf(written, "a process");
  const tags = tagsOf(process, "tags");
  return process.serviceName ? tags.set("service.name", process.serviceName) : tags;
}

function tagsOf(owner: JsonObject, field: string): Tags {
  const tags = listOf(owner, field).map((tag) => objectOf(tag, `an item of "${field}"`));
  return new Map(tags.map((tag) => [textOf(tag.key), valueOfTag(tag)]));
}

function valueOfTag({ key, type, value = null }: JsonObject): Json {
  if (typeof value !== "string") return value;
  // Jaeger quotes an integer that a browser would round.
  if (type === "int64" && /^-?\d+$/.test(value)) return toInteger(BigInt(value));
  if (type === "bool") return value.toLowerCase() === "true";
  // Jaeger has no list type, and writes a list attribute as JSON text.
  if (!LIST_OF_SCALARS.test(value) || CONTENT_KEY.test(textOf(key))) return value;
  try {
    return parseJson(value);
  } catch {
    return value;
  }
}

/** Jaeger leaves out an id's leading zeros. */
function paddedIdOf(value: Json | undefined, byteCount: number, what: string): string {
  const isHex = typeof value === "string" && /^[\da-f]+$/i.test(value);
  return idOf(isHex ? value.padStart(2 * byteCount, "0") : value, byteCount, what);
}

function microsOf(value: Json | undefined, what: string): number {
  const micros = typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof micros !== "number" || micros < 0)
    throw new TypeError(`its ${what} is not a number of microseconds`);
  return micros;
}
