import type { Span } from "@opentelemetry/api";
import { stringify } from "safe-stable-stringify";

const MAX_CONTENT_LENGTH = 64 * 1024;
const truncatedKeys = new WeakMap<Span, string[]>();

/** Sets a value as JSON text. Past the size limit, or with data that JSON cannot show, it is listed as cut. */
export function setContent(span: Span, key: string, value: unknown): void {
  let isWhole = true;
  function replace(this: Record<string, unknown>, name: string, member: unknown): unknown {
    if (typeof member !== "object" || member === null) return member;
    // A Buffer's toJSON has already run, so the holder is asked.
    const original = this[name];
    if (!isRecord(original) || original.constructor === Object) return member;
    if (!isUnreadable(original)) return asPlainData(member);
    isWhole = false;
    return "[not recorded]";
  }
  const text = typeof value === "string" ? value : stringify(value ?? null, replace);
  if (text === undefined) return;
  span.setAttribute(key, text.slice(0, MAX_CONTENT_LENGTH));
  if (isWhole && text.length <= MAX_CONTENT_LENGTH) return;
  const keys = [...(truncatedKeys.get(span) ?? []), key];
  truncatedKeys.set(span, keys);
  span.setAttribute("railspan.truncated", keys);
}

/** JSON would write each of these as `{}`. */
function asPlainData(value: object): unknown {
  if (value instanceof Set) return [...value];
  if (value instanceof Map || value instanceof Headers) return Object.fromEntries(value);
  if (value instanceof URLSearchParams) return value.toString();
  return value instanceof Error ? Object.assign({ name: value.name, message: value.message }, value) : value;
}

/** Bytes, and data that reading would use up or wait for. */
function isUnreadable(value: object): boolean {
  const holders = [ArrayBuffer, Blob, FormData, Promise, Request, Response];
  return (
    ArrayBuffer.isView(value) ||
    Symbol.asyncIterator in value ||
    holders.some((type) => value instanceof type)
  );
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
