import type { Span } from "@opentelemetry/api";
import { stringify } from "safe-stable-stringify";

const MAX_CONTENT_LENGTH = 64 * 1024;
const truncatedKeys = new WeakMap<Span, string[]>();

/** Sets a value as JSON text. Past the size limit it is cut, and listed as such. */
export function setContent(span: Span, key: string, value: unknown): void {
  const text = typeof value === "string" ? value : stringify(value ?? null);
  if (text === undefined) return;
  span.setAttribute(key, text.slice(0, MAX_CONTENT_LENGTH));
  if (text.length <= MAX_CONTENT_LENGTH) return;
  const keys = [...(truncatedKeys.get(span) ?? []), key];
  truncatedKeys.set(span, keys);
  span.setAttribute("railspan.truncated", keys);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
