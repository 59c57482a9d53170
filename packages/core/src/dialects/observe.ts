import {
  type Attributes,
  attributesToObject,
  countAttribute,
  type Span,
  type SpanEvent,
  textAttribute,
} from "../span.ts";
import { Content } from "../values/content.ts";
import { readGenAi } from "./genai.ts";
import { Observation } from "./observation.ts";
import { applyTruncationMarks, OUTCOME_EVENT, readRailspan } from "./railspan.ts";
import { describesInvalidCall, resultReportsFailure } from "./tool-status.ts";

/** What rules and outputs need of a span beyond its standard facts. Nothing else is kept. */
export interface Interests {
  /** The attributes that expressions read through `attrs`. */
  readonly attributes: readonly string[] | "all";
  readonly slices: readonly string[];
  watchesEvent(name: string): boolean;
}

export function observeAll(spans: readonly Span[], interests: Interests): Observation[] {
  const observations: Observation[] = [];
  let resource: Attributes | undefined;
  let service = "";
  for (const span of spans) {
    if (span.resource !== resource) service = textAttribute((resource = span.resource), "service.name") ?? "";
    const seen = observe(span, interests);
    seen.service = service;
    observations.push(seen);
    if (span.events.length > 0)
      for (const event of observeEvents(span, seen, interests)) observations.push(event);
  }
  return observations;
}

function observe(span: Span, interests: Interests): Observation {
  const { attributes } = span;
  const seen = readGenAi(span) ?? readRailspan(span) ?? new Observation(span, "other", "");
  seen.conversationId =
    textAttribute(attributes, "gen_ai.conversation.id") ?? textAttribute(attributes, "session.id");
  if (span.hasRemoteParent) seen.note({ hasRemoteParent: true });
  if (interests.slices.length > 0)
    seen.note({ slices: interests.slices.map((key) => sliceValue(span, key)) });
  readFailure(span, seen);
  if (seen.kind === "other") return seen;

  applyTruncationMarks(attributes, seen);
  seen.agent ??= textAttribute(attributes, "gen_ai.agent.name");
  seen.sequence = countAttribute(attributes, "railspan.sequence");
  if (interests.attributes === "all") seen.note({ attrs: attributesToObject(attributes) });
  else if (interests.attributes.length > 0) {
    seen.note({ attrs: attributesToObject(attributes, interests.attributes) });
  }
  return seen;
}

/** A span event is a step when a rule names it. Its attributes are the step's `args`. */
function observeEvents(span: Span, parent: Observation, interests: Interests): Observation[] {
  return span.events.flatMap((event: SpanEvent, index) => {
    if (event.name !== OUTCOME_EVENT && !interests.watchesEvent(event.name)) return [];
    const position = {
      traceId: span.traceId,
      spanId: `${span.spanId}/event/${index}`,
      parentSpanId: span.spanId,
      startMs: event.timeMs,
      endMs: event.timeMs,
    };
    const seen = new Observation(position, "event", event.name);
    seen.service = parent.service;
    seen.args = Content.of(attributesToObject(event.attributes));
    return [seen];
  });
}

function sliceValue(span: Span, key: string): string | undefined {
  const value = span.attributes.get(key) ?? span.resource.get(key);
  return value === undefined || typeof value === "object" ? undefined : String(value);
}

function readFailure(span: Span, seen: Observation): void {
  const errorType = textAttribute(span.attributes, "error.type");
  if (span.status !== "error" && errorType === undefined && !resultReportsFailure(seen.result)) return;
  const exception = span.events.findLast((event) => event.name === "exception")?.attributes;
  const type = errorType ?? (exception && textAttribute(exception, "exception.type"));
  const message = span.statusMessage || (exception && textAttribute(exception, "exception.message"));
  const error = [type, message].filter(Boolean).join(": ") || "error";
  seen.ok = false;
  seen.note({ error, invalid: describesInvalidCall(error) });
}
