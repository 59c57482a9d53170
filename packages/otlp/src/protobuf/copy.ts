import type { ByteSink, Span } from "@railspan/core";
import { delimited } from "./wire.ts";

/** Where a field stands in its request, from its tag to its end. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

export interface WireSpan extends Span, Range {
  readonly resourceRange: Range;
}

// The same in traces and logs.
const RESOURCE_ITEMS = delimited(1);
const SCOPE_ITEMS = delimited(2);

const header = Buffer.alloc(6);

/** Writes some of a request's spans as a request of their own. Two requests end to end are one request. */
export function copySpans(request: Buffer, spans: readonly WireSpan[], sink: ByteSink): void {
  for (let from = 0, to = 0; from < spans.length; from = to) {
    const { resourceRange } = spans[from]!;
    let spanBytes = 0;
    for (; spans[to]?.resourceRange === resourceRange; to++) spanBytes += spans[to]!.end - spans[to]!.start;

    writeHeader(RESOURCE_ITEMS, resourceRange.end - resourceRange.start + header.length + spanBytes, sink);
    sink.write(request, resourceRange.start, resourceRange.end);
    writeHeader(SCOPE_ITEMS, spanBytes, sink);
    for (let index = from; index < to; index++) {
      const { start } = spans[index]!;
      while (index + 1 < to && spans[index + 1]!.start === spans[index]!.end) index++;
      sink.write(request, start, spans[index]!.end);
    }
  }
}

/** The length is a varint padded to five bytes, so that a header's size is known beforehand. */
function writeHeader(tag: number, length: number, sink: ByteSink): void {
  header[0] = tag;
  for (let index = 0; index < 5; index++)
    header[1 + index] = ((length >>> (7 * index)) & 0x7f) | (index < 4 ? 0x80 : 0);
  sink.write(header);
}
