// Some public traces are in their authors' own layouts, which `check` does not read. They still show
// a producer's attributes, so the tests turn them into OTLP/JSON.

export const hasOwnLayout = (path: string): boolean => /-(?:flat|agentcore|any-agent)\.json$/.test(path);

export function ownLayoutToOtlp(text: string): string {
  // Ids and times are integers that JSON.parse would round. Strings are matched only to pass over them.
  const exact = text.replace(/"(?:[^"\\]|\\.)*"|(?<![\d.])\d{16,}(?![\d.])/g, (token) =>
    token.startsWith('"') ? token : `"${token}"`,
  );
  const written = JSON.parse(exact);
  const spans = (written.spans ?? written).map((span) => (span.context ? fromAnyAgent(span) : span));
  return JSON.stringify({ resourceSpans: spans.map(toResourceSpans) });
}

function fromAnyAgent({ context, parent, status, events, ...rest }) {
  const hex = (id, digits) => BigInt(id).toString(16).padStart(digits, "0");
  return {
    ...rest,
    trace_id: hex(context.trace_id, 32),
    span_id: hex(context.span_id, 16),
    parent_span_id: parent?.span_id && hex(parent.span_id, 16),
    status: { code: status.status_code.toUpperCase(), description: status.description },
    span_events: events,
  };
}

function toResourceSpans(span) {
  const converted = {
    traceId: span.trace_id,
    spanId: span.span_id,
    parentSpanId: span.parent_span_id ?? "",
    name: span.name,
    startTimeUnixNano: span.start_time,
    endTimeUnixNano: span.end_time,
    status: { code: `STATUS_CODE_${span.status.code}`, message: span.status.description ?? "" },
    attributes: toPairs(span.attributes),
    events: span.span_events.map((event) => ({
      name: event.name ?? event.event_name,
      timeUnixNano: event.timestamp,
      attributes: toPairs(event.attributes),
    })),
  };
  return {
    resource: { attributes: toPairs(span.resource?.attributes) },
    scopeSpans: [{ scope: span.scope, spans: [converted] }],
  };
}

function toPairs(attributes) {
  return Object.entries(attributes ?? {}).map(([key, value]) => ({ key, value: toAnyValue(value) }));
}

function toAnyValue(value) {
  if (value === null) return {};
  if (Array.isArray(value)) return { arrayValue: { values: value.map(toAnyValue) } };
  if (typeof value === "object") return { kvlistValue: { values: toPairs(value) } };
  if (typeof value === "number")
    return Number.isInteger(value) ? { intValue: value } : { doubleValue: value };
  return typeof value === "boolean" ? { boolValue: value } : { stringValue: value };
}
