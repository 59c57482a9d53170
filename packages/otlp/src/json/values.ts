import { type Attributes, isObject, type Json, type JsonObject, MAX_JSON_DEPTH } from "@railspan/core";
import { messageOf, toInteger, type Warnings } from "../decoded.ts";

/** A repeated field. JSON may leave it out or give null. */
export function listOf(parent: JsonObject, field: string): Json[] {
  const value = parent[field] ?? [];
  if (!Array.isArray(value)) throw new TypeError(`"${field}" is not a list`);
  return value;
}

export function objectOf(value: Json | undefined, what: string): JsonObject {
  if (!isObject(value)) throw new TypeError(`${what} is not an object`);
  return value;
}

export function textOf(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

/** The specification says hex. Files written with stock protobuf JSON have base64. */
export function idOf(value: Json | undefined, byteCount: number, what: string): string {
  const text = value ?? "";
  if (typeof text === "string") {
    if (text === "" || (text.length === 2 * byteCount && /^[\da-f]+$/i.test(text))) return text.toLowerCase();
    const bytes = Buffer.from(text, "base64");
    if (bytes.length === byteCount && bytes.toString("base64") === text) return bytes.toString("hex");
  }
  throw new TypeError(`its ${what} is not ${2 * byteCount} hex digits`);
}

/** Nanoseconds overflow a double, so the digits are split instead of divided. */
export function timeMsOf(value: Json | undefined): number {
  const digits = typeof value === "object" && value !== null ? "?" : String(value ?? 0);
  if (!/^\d{1,20}$/.test(digits)) throw new TypeError("a time is not a whole number of nanoseconds");
  return Number(digits.slice(0, -6)) + Number(digits.slice(-6)) / 1e6;
}

export function attributesOf(
  owner: JsonObject,
  warnings: Warnings,
): Attributes & { readonly badCount: number } {
  const values = new Map<string, Json | undefined>();
  let badCount = 0;
  for (const attribute of listOf(owner, "attributes")) {
    const key = isObject(attribute) ? textOf(attribute.key) : "";
    try {
      values.set(key, anyValueOf(objectOf(attribute, "it").value));
    } catch (error) {
      badCount++;
      warnings.warn(`attribute "${key.slice(0, 100)}" was ignored: ${messageOf(error)}`);
    }
  }
  return Object.assign(values, { badCount });
}

export function anyValueOf(written: Json | undefined, depth = 0): Json | undefined {
  if (written === undefined || written === null) return undefined;
  if (depth > MAX_JSON_DEPTH) throw new RangeError(`it nests deeper than ${MAX_JSON_DEPTH} levels`);
  const value = objectOf(written, "its value");
  const { stringValue, intValue, boolValue, doubleValue, bytesValue, arrayValue, kvlistValue } = value;
  if (typeof stringValue === "string") return stringValue;
  if (isPresent(intValue)) return integerOf(intValue);
  if (typeof boolValue === "boolean") return boolValue;
  if (isPresent(doubleValue)) return doubleOf(doubleValue);
  if (typeof bytesValue === "string") return bytesValue;
  if (isPresent(arrayValue)) {
    return listOf(objectOf(arrayValue, "arrayValue"), "values").map(
      (item) => anyValueOf(item, depth + 1) ?? null,
    );
  }
  if (isPresent(kvlistValue)) {
    const entries = listOf(objectOf(kvlistValue, "kvlistValue"), "values").map((item) =>
      objectOf(item, "an entry"),
    );
    return Object.fromEntries(
      entries.map((entry) => [textOf(entry.key), anyValueOf(entry.value, depth + 1) ?? null]),
    );
  }
  if ([stringValue, boolValue, bytesValue].some(isPresent))
    throw new TypeError("its value is not of the type it names");
  return undefined;
}

function isPresent(value: Json | undefined): value is NonNullable<Json> {
  return value !== undefined && value !== null;
}

function integerOf(value: Json): number | bigint {
  if (typeof value === "bigint" || (typeof value === "number" && Number.isInteger(value))) return value;
  if (typeof value !== "string" || !/^-?\d{1,20}$/.test(value))
    throw new TypeError("intValue is not an integer");
  return value.length < 16 ? Number(value) : toInteger(BigInt(value));
}

function doubleOf(value: Json): number {
  const number = typeof value === "object" || typeof value === "boolean" ? Number.NaN : Number(value);
  if (Number.isNaN(number) && value !== "NaN") throw new TypeError("doubleValue is not a number");
  return number;
}
