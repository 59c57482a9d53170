import type { SpanBatch } from "@railspan/core";
import {
  decodeJsonLogs,
  decodeJsonTraces,
  decodeProtobufLogs,
  decodeProtobufTraces,
  type Encoding,
  type PartialSuccess,
  parseRequest,
  type Signal,
} from "@railspan/otlp";

const utf8 = new TextDecoder();

const DECODERS = {
  traces: { json: decodeJsonTraces, protobuf: decodeProtobufTraces },
  logs: { json: decodeJsonLogs, protobuf: decodeProtobufLogs },
};

/** Throws DecodeError. An agent's exporter often sends all three signals to one endpoint. */
export function decode(signal: Signal, encoding: Encoding, body: Buffer): SpanBatch & PartialSuccess {
  if (signal === "metrics")
    return { spans: [], rejectedCount: 0, problem: "Railspan reads no metrics and has discarded these" };
  const { json, protobuf } = DECODERS[signal];
  return encoding === "json" && body.length > 0 ? json(parseRequest(utf8.decode(body))) : protobuf(body);
}
