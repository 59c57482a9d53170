import { isInteger, isSafeNumber, parse as parseLossless, stringify } from "lossless-json";

/** JSON whose integers above 2^53 are bigints, so that two large ids stay distinct. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export const MAX_JSON_DEPTH = 100;
const FEW_KEYS = 16;

/** The first is several times faster, and nearly always enough. */
const LONG_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;
const LONG_INTEGER = /(?:^|[\s:,[])-?\d{16}/;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Throws SyntaxError like JSON.parse. */
export function parseJson(text: string): Json {
  const value: Json = JSON.parse(text);
  if (!LONG_DIGITS.test(text) || !LONG_INTEGER.test(text) || nestsTooDeep(value)) return value;
  // The lossless parser is several times slower, so it only sees text that needs it.
  const exact = parseLossless(text, undefined, {
    parseNumber: (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  });
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- with these options it yields only Json
  return exact as Json;
}

/** A value that may have been written as JSON text; undefined if that text is not JSON. */
export function fromJsonText(value: Json | undefined): Json | undefined {
  return typeof value === "string" ? tryParseJson(value) : value;
}

/** The value at a path of keys and indexes, if it is there. */
export function at(value: Json | undefined, ...path: (string | number)[]): Json | undefined {
  let found = value;
  for (const key of path)
    found = Array.isArray(found) ? found[Number(key)] : isObject(found) ? found[key] : undefined;
  return found;
}

export function asText(value: Json | undefined): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function stringifyJson(value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  try {
    return JSON.stringify(value, replacer) ?? "null";
  } catch {
    // It holds a bigint, which only the slower writer takes.
    return stringify(value, replacer) ?? "null";
  }
}

export function nestsTooDeep(value: Json, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === MAX_JSON_DEPTH) return true;
  if (Array.isArray(value)) return value.some((item) => nestsTooDeep(item, depth + 1));
  for (const key in value) if (nestsTooDeep(value[key]!, depth + 1)) return true;
  return false;
}

/** About the length of its JSON text, without writing that. */
export function approximateLength(value: unknown): number {
  if (typeof value !== "object" || value === null) return typeof value === "string" ? value.length + 2 : 8;
  let length = 2;
  for (const member of Object.values(value)) length += 16 + approximateLength(member);
  return length;
}

/** Whether any object inside the value has the key. */
export function hasKey(value: unknown, key: string): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.hasOwn(value, key) || Object.values(value).some((member) => hasKey(member, key));
}

/** Text that is equal exactly when two values are equal, whatever their key order or number type. */
export function equalityKey(value: unknown): string {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Map) return equalityKey(Object.fromEntries(value));
  let key = Array.isArray(value) ? "[" : "{";
  if (Array.isArray(value)) for (const item of value) key += `${equalityKey(item)},`;
  else
    for (const name of sortedKeysOf(value))
      key += `${name.length}"${name}${equalityKey(Reflect.get(value, name))},`;
  return `${key})`;
}

function sortedKeysOf(value: object): string[] {
  const keys = Object.keys(value);
  if (keys.length > FEW_KEYS) return keys.toSorted();
  // The built-in sort sets up a kilobyte of working space, however short the list.
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next]!;
    let index = next;
    for (; index > 0 && keys[index - 1]! > key; index--) keys[index] = keys[index - 1]!;
    keys[index] = key;
  }
  return keys;
}

/** The same test as comparing equality keys, but it stops at the first difference. */
export function equalJson(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => equalJson(item, b[index]));
  if (!isObject(a) || !isObject(b)) return false;
  let count = 0;
  for (const key in a) {
    if (!Object.hasOwn(b, key) || !equalJson(a[key], b[key])) return false;
    count++;
  }
  return count === Object.keys(b).length;
}

/** Every string, number and boolean inside a value, and with `keys` its object keys too. */
export function leavesOf(value: unknown, { keys = false } = {}, leaves: Leaf[] = []): Leaf[] {
  if (isLeaf(value)) leaves.push(value);
  else if (Array.isArray(value)) for (const item of value) leavesOf(item, { keys }, leaves);
  else if (typeof value === "object" && value !== null) {
    for (const entry of entriesOf(value)) leavesOf(keys ? entry : entry[1], { keys }, leaves);
  }
  return leaves;
}

export type Leaf = string | number | bigint | boolean;

function isLeaf(value: unknown): value is Leaf {
  return value !== undefined && typeof value !== "object";
}

function entriesOf(value: object): [unknown, unknown][] {
  return value instanceof Map ? [...value] : Object.entries(value);
}
