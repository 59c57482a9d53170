import {
  type Attributes,
  isObject,
  type Json,
  type JsonObject,
  type Span,
  type SpanEvent,
} from "@railspan/core";
import { Decoded, NO_SPAN_ID } from "../decoded.ts";
import { statusOf } from "../json/traces.ts";
import { idOf, listOf, objectOf, textOf } from "../json/values.ts";

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)?$/;

/** One span as the Python SDK's `span.to_json()` writes it, which is what its console exporter prints. */
export function decodeConsoleDocument(document: JsonObject): Decoded[] | undefined {
  const { context } = document;
  if (!isObject(context) || typeof context.span_id !== "string") return undefined;
  const decoded = new Decoded();
  decoded.addSpan(() => readSpan(document, context));
  return [decoded];
}

function readSpan(span: JsonObject, context: JsonObject): Span {
  if (!("parent_id" in span)) throw new TypeError('it has no "parent_id", which is null on a root span');
  const status = objectOf(span.status ?? {}, '"status"');
  const resource = objectOf(span.resource ?? {}, '"resource"');
  // Exporters that rewrite the ids turn a missing parent into Python's word for it.
  const parentSpanId = span.parent_id === "None" ? "" : prefixedIdOf(span.parent_id, 8, "parent_id");
  return {
    traceId: prefixedIdOf(context.trace_id, 16, "trace_id"),
    spanId: prefixedIdOf(context.span_id, 8, "span_id"),
    parentSpanId: parentSpanId === NO_SPAN_ID ? "" : parentSpanId,
    hasRemoteParent: false,
    name: textOf(span.name),
    startMs: isoTimeMsOf(span.start_time, "start_time"),
    endMs: isoTimeMsOf(span.end_time, "end_time"),
    status: statusOf(status.status_code),
    statusMessage: textOf(status.description),
    attributes: attributesOf(span.attributes),
    droppedAttributesCount: 0,
    events: listOf(span, "events").map(eventOf),
    // Older SDKs write the resource's attributes with nothing around them.
    resource: attributesOf(resource.attributes ?? resource),
  };
}

function eventOf(written: Json): SpanEvent {
  const event = objectOf(written, "an event");
  return {
    name: textOf(event.name),
    timeMs: isoTimeMsOf(event.timestamp, "event's timestamp"),
    attributes: attributesOf(event.attributes),
  };
}

function attributesOf(written: Json | undefined): Attributes {
  return new Map(Object.entries(objectOf(written ?? {}, '"attributes"')));
}

function prefixedIdOf(value: Json | undefined, byteCount: number, what: string): string {
  return idOf(typeof value === "string" ? value.replace(/^0x(?=[\da-f]+$)/i, "") : value, byteCount, what);
}

/** Date.parse drops microseconds, which can be all that orders two calls. The SDK's times are in UTC. */
function isoTimeMsOf(value: Json | undefined, what: string): number {
  const [, day, time, fraction = "0", zone = "Z"] = ISO_TIME.exec(textOf(value)) ?? [];
  const wholeSecondsMs = day === undefined ? Number.NaN : Date.parse(`${day}T${time}${zone}`);
  if (Number.isNaN(wholeSecondsMs))
    throw new TypeError(`its ${what} is not a time like 2026-01-31T09:30:00.000000Z`);
  return wholeSecondsMs + Number(fraction) * 1000;
}
