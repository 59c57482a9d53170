import {
  type Attributes,
  isObject,
  type Json,
  type JsonObject,
  type KeptSpans,
  parseJson,
  type Span,
  stringifyJson,
} from "@railspan/core";
import {
  DecodeError,
  Decoded,
  hasRemoteParent,
  messageOf,
  NO_SPAN_ID,
  resourceBytesPerSpan,
  STATUSES,
  type Warnings,
} from "../decoded.ts";
import { attributesOf, idOf, listOf, objectOf, textOf, timeMsOf } from "./values.ts";

const UNQUOTED_LONG_INTEGER = /"intValue"\s*:\s*-?\d{16}/;

interface JsonSpan extends Span {
  readonly written: JsonObject;
}

/** Parses a request body. Times survive a double well enough; an integer attribute may not. */
export function parseRequest(text: string): Json {
  try {
    return UNQUOTED_LONG_INTEGER.test(text) ? parseJson(text) : JSON.parse(text);
  } catch {
    // The parser's message quotes the body, which may hold what should not reach a log.
    throw new DecodeError("the body is not valid JSON");
  }
}

/** Decodes an ExportTraceServiceRequest in OTLP/JSON. Unknown fields are ignored. */
export function decodeJsonTraces(json: Json): Decoded<JsonSpan> {
  const decoded = new Decoded<JsonSpan>();
  try {
    const request = objectOf(json, "the request");
    if ("resource_spans" in request)
      decoded.warn('"resource_spans" was ignored: OTLP/JSON keys are lowerCamelCase');
    for (const item of listOf(request, "resourceSpans")) {
      const resourceSpans = objectOf(item, 'an item of "resourceSpans"');
      const resource = attributesOf(objectOf(resourceSpans.resource ?? {}, '"resource"'), decoded);
      for (const scopeSpans of listOf(resourceSpans, "scopeSpans")) {
        for (const span of listOf(objectOf(scopeSpans, 'an item of "scopeSpans"'), "spans")) {
          decoded.addSpan(() => readSpan(objectOf(span, "it"), resource, decoded));
        }
      }
    }
  } catch (error) {
    throw new DecodeError(`not an OTLP/JSON request: ${messageOf(error)}`);
  }
  const resourceBytes = resourceBytesPerSpan(decoded);
  decoded.keep = (spans) =>
    keepAsText(
      stringifyJson(spans.map(({ written }) => written)),
      spans.map(({ resource }) => resource),
      resourceBytes,
    );
  return decoded;
}

function keepAsText(text: string, resources: readonly Attributes[], resourceBytes: number): KeptSpans {
  const bytes = Buffer.from(text);
  return {
    byteLength: bytes.length + resourceBytes * resources.length,
    read: () => readKept(bytes, resources),
  };
}

function readKept(bytes: Buffer, resources: readonly Attributes[]): Span[] {
  const written = listOf({ spans: parseRequest(bytes.toString()) }, "spans");
  return written.map((span, index) => readSpan(objectOf(span, "it"), resources[index]!, new Decoded()));
}

function readSpan(span: JsonObject, resource: Attributes, warnings: Warnings): JsonSpan {
  const attributes = attributesOf(span, warnings);
  const parentSpanId = idOf(span.parentSpanId, 8, "parentSpanId");
  const status = isObject(span.status) ? span.status : {};
  return {
    written: span,
    traceId: idOf(span.traceId, 16, "traceId"),
    spanId: idOf(span.spanId, 8, "spanId"),
    parentSpanId: parentSpanId === NO_SPAN_ID ? "" : parentSpanId,
    hasRemoteParent: hasRemoteParent(Number(span.flags)),
    name: textOf(span.name),
    startMs: timeMsOf(span.startTimeUnixNano),
    endMs: timeMsOf(span.endTimeUnixNano),
    status: statusOf(status.code),
    statusMessage: textOf(status.message),
    attributes,
    droppedAttributesCount: (Number(span.droppedAttributesCount) || 0) + attributes.badCount,
    events: listOf(span, "events")
      .filter(isObject)
      .map((event) => ({
        name: textOf(event.name),
        timeMs: timeMsOf(event.timeUnixNano),
        attributes: attributesOf(event, warnings),
      })),
    resource,
  };
}

/** The specification says a number. Saved files also have names such as STATUS_CODE_ERROR. */
export function statusOf(code: Json | undefined): Span["status"] {
  const name = textOf(code).toLowerCase();
  return STATUSES.find((status) => name.endsWith(status)) ?? STATUSES[Number(code)] ?? "unset";
}
