import { hash } from "node:crypto";
import { encodeJsonAsProtobuf } from "./schema.ts";

export type AttributeValues = Readonly<Record<string, unknown>>;

/** A span as a test writes it. Times are milliseconds after EPOCH_MS. */
export interface TestSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId: string | undefined;
  readonly name: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly attributes: AttributeValues;
  readonly error?: string | undefined;
  readonly events?: readonly { name: string; timeMs: number; attributes?: AttributeValues }[] | undefined;
  readonly service?: string | undefined;
  readonly flags?: number | undefined;
  readonly droppedAttributesCount?: number | undefined;
}

export const EPOCH_MS = Date.UTC(2026, 11, 1);

export const traceIdOf = (label: string): string => hash("md5", label);
export const spanIdOf = (label: string): string => hash("md5", label).slice(0, 16);

export function toNanos(timeMs: number): string {
  return String(BigInt(EPOCH_MS) * 1_000_000n + BigInt(Math.round(timeMs * 1e6)));
}

export function toAnyValue(value: unknown): object {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return { intValue: String(value) };
  if (typeof value === "number") return { doubleValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(toAnyValue) } };
  return typeof value === "object" && value !== null ? { kvlistValue: { values: toKeyValues(value) } } : {};
}

export function toKeyValues(attributes: object = {}): object[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined ? [] : { key, value: toAnyValue(value) },
  );
}

/** An ExportTraceServiceRequest in OTLP/JSON. */
export function toJsonRequest(spans: readonly TestSpan[]): { resourceSpans: object[] } {
  const services = [...new Set(spans.map((span) => span.service))];
  return {
    resourceSpans: services.map((service) => ({
      resource: { attributes: toKeyValues({ "service.name": service ?? "test" }) },
      scopeSpans: [
        { scope: { name: "test" }, spans: spans.filter((span) => span.service === service).map(toJsonSpan) },
      ],
    })),
  };
}

export function toProtobufRequest(spans: readonly TestSpan[]): Buffer {
  return encodeJsonAsProtobuf("TraceRequest", toJsonRequest(spans));
}

function toJsonSpan(span: TestSpan): object {
  return {
    traceId: span.traceId,
    spanId: span.spanId,
    parentSpanId: span.parentSpanId,
    name: span.name,
    kind: 1,
    startTimeUnixNano: toNanos(span.startMs),
    endTimeUnixNano: toNanos(span.endMs),
    attributes: toKeyValues(span.attributes),
    droppedAttributesCount: span.droppedAttributesCount,
    events: span.events?.map(({ name, timeMs, attributes }) => ({
      name,
      timeUnixNano: toNanos(timeMs),
      attributes: toKeyValues(attributes),
    })),
    status: span.error === undefined ? {} : { code: 2, message: span.error },
    flags: span.flags ?? 257,
  };
}
