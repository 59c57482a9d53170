import { type Json, MAX_JSON_DEPTH } from "@railspan/core";

// These tell a trace that cannot be read, which must stop a check, from a file that was never one.

const TRACE_FILE_NAME = /\.(?:jsonl?|ndjson|otlp|pb|binpb)(?:\.gz)?$/i;
const OPENS_AS_JSON = /^[\s[]*\{\s*"/;
/** A program's own output may come before the first span that it prints. */
const PRINTED_SPAN = /^\s*"span_id": "/m;
const TRACE_KEY = /^(?:span_?id|trace_?id|(?:resource|scope)_?spans|spans|messages|role|tool_?calls)$/i;

/** For a file that does not parse. */
export function isMeantAsTrace(file: string, opening: string): boolean {
  return TRACE_FILE_NAME.test(file) || OPENS_AS_JSON.test(opening) || PRINTED_SPAN.test(opening);
}

/** For JSON in no known format. */
export function hasTraceKeys(value: Json, depth = 0): boolean {
  if (typeof value !== "object" || value === null || depth > MAX_JSON_DEPTH) return false;
  return Object.entries(value).some(
    ([key, member]) => TRACE_KEY.test(key) || hasTraceKeys(member, depth + 1),
  );
}
