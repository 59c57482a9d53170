import { delimited, fixed64, Wire } from "../protobuf/wire.ts";
import type { Signal } from "../responses.ts";

const [RESOURCES, SCOPES, RECORDS] = [delimited(1), delimited(2), delimited(2)];
const SPAN_TIMES = [fixed64(7), fixed64(8)];
const LOG_TIMES = [fixed64(1), fixed64(11)];
const [SPAN_TRACE_ID, SPAN_ID] = [delimited(1), delimited(2)];
const METRIC_NAME = delimited(1);

/** A file does not say which signal a request is of, and the three are alike down to their records. */
export function signalOf(request: Buffer): Signal {
  const sizes = fieldSizesOfFirstRecord(request);
  // Each size counts the byte that holds the length.
  const hasSpanIds = sizes.get(SPAN_TRACE_ID) === 17 && sizes.get(SPAN_ID) === 9;
  if (sizes.size === 0 || hasSpanIds || SPAN_TIMES.some((tag) => sizes.has(tag))) return "traces";
  return sizes.has(METRIC_NAME) && !LOG_TIMES.some((tag) => sizes.has(tag)) ? "metrics" : "logs";
}

function fieldSizesOfFirstRecord(request: Buffer): Map<number, number> {
  const sizes = new Map<number, number>();
  const wire = new Wire(request);
  const { reader } = wire;
  wire.forEach(RESOURCES, 0, request.length, (start, end) => {
    wire.forEach(SCOPES, start, end, (from, to) => {
      wire.forEach(RECORDS, from, to, (_, recordEnd) => {
        if (sizes.size > 0) return;
        while (reader.pos < recordEnd) {
          const tag = reader.uint32();
          const valueAt = reader.pos;
          wire.skip(tag, recordEnd);
          sizes.set(tag, reader.pos - valueAt);
        }
      });
    });
  });
  return sizes;
}
