import type { Attributes, Span, SpanEvent } from "@railspan/core";
import { DecodeError, Decoded, hasRemoteParent, messageOf, NO_SPAN_ID, STATUSES } from "../decoded.ts";
import { AttributeTable, WireAttributes } from "./attributes.ts";
import { copySpans, type Range, type WireSpan } from "./copy.ts";
import { delimited, fixed32, fixed64, varint, Wire } from "./wire.ts";

// Field numbers from opentelemetry/proto/trace/v1/trace.proto.
const RESOURCE_SPANS = delimited(1);
const RESOURCE = delimited(1);
const RESOURCE_ATTRIBUTES = delimited(1);
const SCOPE_SPANS = delimited(2);
const SPANS = delimited(2);

const TRACE_ID = delimited(1);
const SPAN_ID = delimited(2);
const PARENT_SPAN_ID = delimited(4);
const NAME = delimited(5);
const START_TIME = fixed64(7);
const END_TIME = fixed64(8);
const ATTRIBUTES = delimited(9);
const DROPPED_ATTRIBUTES = varint(10);
const EVENTS = delimited(11);
const STATUS = delimited(15);
const FLAGS = fixed32(16);

const EVENT_TIME = fixed64(1);
const EVENT_NAME = delimited(2);
const EVENT_ATTRIBUTES = delimited(3);
const STATUS_MESSAGE = delimited(2);
const STATUS_CODE = varint(3);

const MAX_EXPECTED_ATTRIBUTES = 8192;
const NO_EVENTS: readonly SpanEvent[] = [];

type Tables = Record<"spans" | "events", AttributeTable>;

interface Resource {
  readonly attributes: Attributes;
  readonly range: Range;
}

/**
 * Decodes an ExportTraceServiceRequest, leaving attribute values as bytes until they are asked for.
 * The spans refer to `bytes`, so hold on to what they say and not to them.
 */
export function decodeProtobufTraces(bytes: Buffer): Decoded<WireSpan> {
  const decoded = new Decoded<WireSpan>();
  const wire = new Wire(bytes);
  const tables = {
    spans: new AttributeTable(wire, decoded, Math.min(bytes.length >> 6, MAX_EXPECTED_ATTRIBUTES)),
    events: new AttributeTable(wire, decoded),
  };
  try {
    wire.forEach(RESOURCE_SPANS, 0, bytes.length, (start, end) => {
      const resource = readResource(new AttributeTable(wire, decoded), start, end);
      wire.forEach(SCOPE_SPANS, start, end, (from, to) => {
        wire.forEach(SPANS, from, to, (_, spanEnd, tagAt) =>
          decoded.addSpan(() => readSpan(tables, tagAt, spanEnd, resource)),
        );
      });
    });
  } catch (error) {
    throw new DecodeError(`the body is not an OTLP protobuf request: ${messageOf(error)}`);
  }
  decoded.copy = (spans, sink) => {
    copySpans(bytes, spans, sink);
    return readCopy;
  };
  return decoded;
}

function readCopy(bytes: Buffer): Span[] {
  return decodeProtobufTraces(bytes).spans;
}

/** Decoded at once, because every span of the resource asks for the same few values. */
function readResource(table: AttributeTable, start: number, end: number): Resource {
  const { wire } = table;
  let range = { start, end: start };
  wire.forEach(RESOURCE, start, end, (from, to, tagAt) => {
    range = { start: tagAt, end: to };
    wire.forEach(RESOURCE_ATTRIBUTES, from, to, (_, attributeEnd) => table.add(attributeEnd));
  });
  return { range, attributes: new Map(table.keys.map((key, index) => [key, table.valueAt(index)])) };
}

function readSpan(tables: Tables, start: number, end: number, resource: Resource): WireSpan {
  const table = tables.spans;
  const { wire } = table;
  const { reader } = wire;
  const firstAttribute = table.count;
  let traceId = "";
  let spanId = "";
  let parentSpanId = "";
  let name = "";
  let startMs = 0;
  let endMs = 0;
  let flags = 0;
  let statusCode = 0;
  let statusMessage = "";
  let droppedAttributesCount = 0;
  let events: SpanEvent[] | undefined;

  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === ATTRIBUTES) droppedAttributesCount += table.add(wire.enter(end)) ? 0 : 1;
    else if (tag === TRACE_ID) traceId = wire.sharedId(end);
    else if (tag === SPAN_ID) spanId = wire.spanId(end);
    else if (tag === PARENT_SPAN_ID) parentSpanId = wire.sharedId(end);
    else if (tag === NAME) name = wire.text(end);
    else if (tag === START_TIME) startMs = wire.timeMs();
    else if (tag === END_TIME) endMs = wire.timeMs();
    else if (tag === FLAGS) flags = reader.fixed32();
    else if (tag === DROPPED_ATTRIBUTES) droppedAttributesCount += reader.uint32();
    else if (tag === EVENTS) (events ??= []).push(readEvent(tables.events, wire.enter(end)));
    else if (tag === STATUS) {
      const statusEnd = wire.enter(end);
      while (reader.pos < statusEnd) {
        const statusTag = reader.uint32();
        if (statusTag === STATUS_CODE) statusCode = reader.uint32();
        else if (statusTag === STATUS_MESSAGE) statusMessage = wire.text(statusEnd);
        else wire.skip(statusTag, statusEnd);
      }
    } else wire.skip(tag, end);
  }
  if (reader.pos > end) throw new RangeError("its last field is cut short");
  return {
    start,
    end,
    traceId,
    spanId,
    parentSpanId: parentSpanId === NO_SPAN_ID ? "" : parentSpanId,
    hasRemoteParent: hasRemoteParent(flags),
    name,
    startMs,
    endMs,
    status: STATUSES[statusCode] ?? "unset",
    statusMessage,
    attributes: new WireAttributes(table, firstAttribute),
    droppedAttributesCount,
    events: events ?? NO_EVENTS,
    resource: resource.attributes,
    resourceRange: resource.range,
  };
}

function readEvent(table: AttributeTable, end: number): SpanEvent {
  const { wire } = table;
  const firstAttribute = table.count;
  let name = "";
  let timeMs = 0;
  while (wire.reader.pos < end) {
    const tag = wire.reader.uint32();
    if (tag === EVENT_ATTRIBUTES) table.add(wire.enter(end));
    else if (tag === EVENT_NAME) name = wire.text(end);
    else if (tag === EVENT_TIME) timeMs = wire.timeMs();
    else wire.skip(tag, end);
  }
  return { name, timeMs, attributes: new WireAttributes(table, firstAttribute) };
}
