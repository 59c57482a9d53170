import protobuf from "protobufjs/minimal.js";
import { delimited, varint } from "./protobuf/wire.ts";

export type Encoding = "protobuf" | "json";
export type Signal = "traces" | "logs" | "metrics";

/** What was wrong with a request that was accepted, wholly or in part. */
export interface PartialSuccess {
  readonly rejectedCount: number;
  readonly problem: string | undefined;
}

const REJECTED_FIELD = { traces: "rejectedSpans", logs: "rejectedLogRecords", metrics: "rejectedDataPoints" };

/** An Export…ServiceResponse. `partial_success` stays unset when all was well. */
export function encodeResponse(
  encoding: Encoding,
  signal: Signal,
  { rejectedCount, problem }: PartialSuccess,
): Buffer {
  if (encoding === "json") {
    const partialSuccess = { [REJECTED_FIELD[signal]]: String(rejectedCount), errorMessage: problem };
    return Buffer.from(JSON.stringify(problem === undefined ? {} : { partialSuccess }));
  }
  if (problem === undefined) return Buffer.alloc(0);
  const writer = protobuf.Writer.create().uint32(delimited(1)).fork();
  return Buffer.from(writeCodeAndMessage(writer, rejectedCount, problem).ldelim().finish());
}

/** A google.rpc.Status, the body of an HTTP error. */
export function encodeStatus(encoding: Encoding, code: number, message: string): Buffer {
  if (encoding === "json") return Buffer.from(JSON.stringify({ code, message }));
  return Buffer.from(writeCodeAndMessage(protobuf.Writer.create(), code, message).finish());
}

function writeCodeAndMessage(writer: protobuf.Writer, code: number, message: string): protobuf.Writer {
  return writer.uint32(varint(1)).uint32(code).uint32(delimited(2)).string(message);
}
