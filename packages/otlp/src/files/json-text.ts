import { type Json, MAX_JSON_DEPTH, parseJson } from "@railspan/core";
import { printParseErrorCode, stripComments, visit } from "jsonc-parser";

export class JsonSyntaxError extends Error {
  /** Counted from 0, within the text. */
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

/** Integers above 2^53 stay exact, except for times, which are not worth the slower parser. */
export function tryParseStrictly(text: string): Json | undefined {
  try {
    const value: Json = JSON.parse(text);
    return hasRoundedInteger(value, 0) ? parseJson(text) : value;
  } catch {
    return undefined;
  }
}

function hasRoundedInteger(value: Json, depth: number): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null || depth > MAX_JSON_DEPTH) return false;
  if (Array.isArray(value)) return value.some((item) => hasRoundedInteger(item, depth + 1));
  for (const key in value) {
    const member = value[key]!;
    if (typeof member === "string" || !hasRoundedInteger(member, depth + 1)) continue;
    if (!/unix_?nano$/i.test(key)) return true;
  }
  return false;
}

const PYTHON_NON_NUMBER = /(?<=[\s:,[])(?:NaN|-?Infinity)\b/g;
const TRAILING_COMMA = /,(?=\s*[\]}])/g;

/** Also takes the comments and trailing commas that people type, and the NaN that Python writes, as null. */
export function parseLeniently(text: string): Json {
  const strict = tryParseStrictly(text);
  if (strict !== undefined) return strict;
  const repaired = outsideStrings(stripComments(text, " "), (code) =>
    code.replace(PYTHON_NON_NUMBER, "null").replace(TRAILING_COMMA, " "),
  );
  const value = tryParseStrictly(repaired);
  if (value !== undefined) return value;
  // JSON.parse often names no place, and quotes text that may not be fit for a terminal.
  visit(repaired.trimEnd(), {
    onError(code, _offset, _length, line, column) {
      const cause = printParseErrorCode(code)
        .replace(/\B[A-Z]/g, " $&")
        .toLowerCase();
      throw new JsonSyntaxError(`${cause} at column ${column + 1}`, line);
    },
  });
  throw new JsonSyntaxError("it has a character that JSON does not allow", 0);
}

function outsideStrings(text: string, change: (code: string) => string): string {
  let changed = "";
  let at = 0;
  for (let quote = text.indexOf('"'); quote >= 0; quote = text.indexOf('"', at)) {
    const end = endOfString(text, quote) ?? text.length;
    changed += change(text.slice(at, quote)) + text.slice(quote, end);
    at = end;
  }
  return changed + change(text.slice(at));
}

/** The position after the quote that closes the string opened at `start`. */
export function endOfString(text: string, start: number): number | undefined {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashCount = 0;
    while (text[quote - 1 - backslashCount] === "\\") backslashCount++;
    if (backslashCount % 2 === 0) return quote + 1;
  }
  return undefined;
}
