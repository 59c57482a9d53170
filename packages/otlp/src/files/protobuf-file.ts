import protobuf from "protobufjs/minimal.js";
import { messageOf } from "../decoded.ts";
import { decodeProtobufLogs } from "../protobuf/logs.ts";
import { decodeProtobufTraces } from "../protobuf/traces.ts";
import { delimited } from "../protobuf/wire.ts";
import { type Batch, type FileItem, spansItemOf, type Warn } from "./item.ts";
import { signalOf } from "./protobuf-signal.ts";

/** Where the request at the start of some bytes begins and ends. Undefined if they are too few to say. */
type Framing = (bytes: Buffer) => { start: number; end: number } | undefined;

const RESOURCE_TAG = delimited(1);
const PREFIX_BYTES = 4;
const MAX_VARINT_BYTES = 5;

/** The Collector's file exporter puts a big-endian length before each request. */
const lengthPrefixed: Framing = (bytes) =>
  bytes.length < PREFIX_BYTES ? undefined : { start: PREFIX_BYTES, end: PREFIX_BYTES + bytes.readUInt32BE() };

/** Each resource of a request is a request by itself, so a bare request streams too. */
const bare: Framing = (bytes) => {
  if (bytes[0] !== RESOURCE_TAG) throw new Error("it does not start with a resource");
  if (bytes.length <= MAX_VARINT_BYTES && bytes.subarray(1).every((byte) => byte >= 0x80)) return undefined;
  const reader = protobuf.Reader.create(bytes).skip(1);
  const length = reader.uint32();
  return { start: 0, end: reader.pos + length };
};

/** Undefined for what is not OTLP protobuf. */
export function framingOf(head: Buffer): Framing | undefined {
  // A request starts with the byte of a line feed, but soon has this tag, which is in no JSON text.
  if (!head.includes(delimited(2))) return undefined;
  if (head[0] === RESOURCE_TAG) return bare;
  const first = lengthPrefixed(head);
  const startsWithRequest = first?.end === PREFIX_BYTES || head[PREFIX_BYTES] === RESOURCE_TAG;
  return head[0]! < RESOURCE_TAG && startsWithRequest ? lengthPrefixed : undefined;
}

export async function* readProtobufFile(
  chunks: AsyncIterable<Buffer>,
  framing: Framing,
  warn: Warn,
): AsyncGenerator<FileItem> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let wantedBytes = 0;
  let offset = 0;
  const placed = (problem: string): string => `the OTLP protobuf request at byte ${offset}: ${problem}`;

  for await (const chunk of chunks) {
    held.push(chunk);
    heldBytes += chunk.length;
    if (heldBytes < wantedBytes) continue;
    let bytes = Buffer.concat(held);
    try {
      while (bytes.length > 0) {
        const frame = framing(bytes);
        wantedBytes = frame?.end ?? 0;
        if (!frame || frame.end > bytes.length) break;
        const decoded = decode(bytes.subarray(frame.start, frame.end));
        if (decoded) yield spansItemOf(decoded, (problem) => warn(placed(problem)));
        bytes = bytes.subarray(frame.end);
        offset += frame.end;
        wantedBytes = 0;
      }
    } catch (error) {
      throw new Error(placed(messageOf(error)), { cause: error });
    }
    [held, heldBytes] = [[bytes], bytes.length];
  }
  if (heldBytes > 0) throw new Error(placed("the file ends before it does"));
}

function decode(request: Buffer): Batch | undefined {
  const signal = signalOf(request);
  if (signal === "metrics") return undefined;
  return signal === "logs" ? decodeProtobufLogs(request) : decodeProtobufTraces(request);
}
