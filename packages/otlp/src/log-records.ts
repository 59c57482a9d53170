import { hash } from "node:crypto";
import type { Attributes, Json, Span } from "@railspan/core";
import { NO_SPAN_ID, NO_TRACE_ID } from "./decoded.ts";

export interface LogRecord {
  readonly traceId: string;
  readonly spanId: string;
  readonly eventName: string;
  readonly timeMs: number;
  readonly attributes: Attributes;
  /** Decoded only for the records that are kept. */
  readBody(): Json | undefined;
  /** The record as it was sent, to tell a repeat of it from another record. */
  readRaw(): string | Buffer;
}

/** Turns the log records that carry a span's GenAI content into pseudo-spans below that span. */
export class ContentRecords {
  readonly #counts = new Map<string, number>();

  /** Returns undefined for any other record, such as an application's own log line. */
  toSpan(record: LogRecord): Span | undefined {
    const { traceId, spanId, attributes, timeMs } = record;
    const name = record.eventName || attributes.get("event.name");
    if (typeof name !== "string" || !name.startsWith("gen_ai.") || name === "gen_ai.evaluation.result")
      return undefined;
    if (traceId.length !== 32 || spanId.length !== 16 || traceId === NO_TRACE_ID || spanId === NO_SPAN_ID)
      return undefined;

    // A history may hold the same message twice; a request that is sent again numbers them the same.
    const digest = hash("sha1", record.readRaw()).slice(0, 16);
    const count = this.#counts.get(digest) ?? 0;
    this.#counts.set(digest, count + 1);
    return {
      traceId,
      spanId: `${spanId}/log/${digest}/${count}`,
      parentSpanId: spanId,
      hasRemoteParent: false,
      name,
      startMs: timeMs,
      endMs: timeMs,
      status: "unset",
      statusMessage: "",
      attributes,
      droppedAttributesCount: 0,
      events: [],
      resource: new Map(),
      logBody: record.readBody() ?? null,
    };
  }
}
