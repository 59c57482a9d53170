import { type Attributes, type Json, MAX_JSON_DEPTH } from "@railspan/core";
import { messageOf, toInteger, type Warnings } from "../decoded.ts";
import { Layout } from "./layout.ts";
import { delimited, fixed64, varint, type Wire } from "./wire.ts";

const KEY = delimited(1);
const VALUE = delimited(2);
const ITEMS = delimited(1);

const STRING_VALUE = delimited(1);
const BOOL_VALUE = varint(2);
const INT_VALUE = varint(3);
const DOUBLE_VALUE = fixed64(4);
const ARRAY_VALUE = delimited(5);
const MAP_VALUE = delimited(6);
const BYTES_VALUE = delimited(7);

/** The keys of many attribute lists, each with the place of its value, which is decoded when asked for. */
export class AttributeTable {
  readonly wire: Wire;
  readonly keys: string[];
  count = 0;
  /** Where each value's length stands, or 0 for a key without a value. */
  readonly #valuesAt: number[];
  readonly #warnings: Warnings;

  constructor(wire: Wire, warnings: Warnings, expectedCount = 0) {
    this.wire = wire;
    // oxlint-disable unicorn/no-new-array -- growing by push would copy them a dozen times for each request
    this.keys = new Array(expectedCount);
    this.#valuesAt = new Array(expectedCount);
    // oxlint-enable unicorn/no-new-array
    this.#warnings = warnings;
  }

  /** Reads the KeyValue that runs from the reader's position to `end`. Returns false if it is malformed. */
  add(end: number): boolean {
    const { wire } = this;
    const { reader } = wire;
    let key = "";
    let valueAt = 0;
    try {
      while (reader.pos < end) {
        const tag = reader.uint32();
        if (tag === KEY) key = wire.key(end);
        else if (tag === VALUE) {
          valueAt = reader.pos;
          reader.pos = wire.enter(end);
        } else wire.skip(tag, end);
      }
    } catch (error) {
      this.#warn(key, error);
      reader.pos = end;
      return false;
    }
    this.keys[this.count] = key;
    this.#valuesAt[this.count++] = valueAt;
    return true;
  }

  valueAt(index: number): Json | undefined {
    const { wire } = this;
    wire.reader.pos = this.#valuesAt[index]!;
    if (wire.reader.pos === 0) return undefined;
    try {
      return readValue(wire, wire.enter(wire.reader.len), 0);
    } catch (error) {
      this.#warn(this.keys[index]!, error);
      return undefined;
    }
  }

  #warn(key: string, error: unknown): void {
    this.#warnings.warn(`attribute "${key.slice(0, 100)}" was ignored: ${messageOf(error)}`);
  }
}

export class WireAttributes implements Attributes {
  readonly #table: AttributeTable;
  readonly #from: number;
  readonly #to: number;
  readonly layout: Layout;

  /** The table's entries from `from` to its present end. */
  constructor(table: AttributeTable, from: number) {
    this.#table = table;
    this.#from = from;
    this.#to = table.count;
    this.layout = Layout.of(table.keys, from, this.#to);
  }

  get size(): number {
    return this.#to - this.#from;
  }

  get(key: string): Json | undefined {
    return this.layout.mayHave(key) ? this.#find(key) : undefined;
  }

  #find(key: string): Json | undefined {
    const { keys } = this.#table;
    for (let index = this.#to - 1; index >= this.#from; index--) {
      if (keys[index] === key) return this.#table.valueAt(index);
    }
    return undefined;
  }

  keys(): string[] {
    return this.#table.keys.slice(this.#from, this.#to);
  }
}

/** Reads the AnyValue that runs from the reader's position to `end`. An empty one has no value. */
export function readValue(wire: Wire, end: number, depth: number): Json | undefined {
  if (depth > MAX_JSON_DEPTH) throw new RangeError(`it nests deeper than ${MAX_JSON_DEPTH} levels`);
  const { reader } = wire;
  let value: Json | undefined;
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === STRING_VALUE) value = wire.text(end);
    else if (tag === INT_VALUE) value = readInteger(wire, end);
    else if (tag === BOOL_VALUE) value = reader.bool();
    else if (tag === DOUBLE_VALUE) value = reader.double();
    else if (tag === BYTES_VALUE) value = Buffer.from(reader.bytes()).toString("base64");
    else if (tag === ARRAY_VALUE) value = readArray(wire, wire.enter(end), depth);
    else if (tag === MAP_VALUE) value = readMap(wire, wire.enter(end), depth);
    else wire.skip(tag, end);
  }
  if (reader.pos > end) throw new RangeError("its value is cut short");
  return value;
}

function readInteger({ reader }: Wire, end: number): number | bigint {
  // Four bytes hold 28 bits, which spares nearly every count the 64-bit path.
  if (end - reader.pos <= 4) return reader.uint32();
  const { high, low } = reader.int64();
  return toInteger((BigInt(high) << 32n) | BigInt(low >>> 0));
}

function readArray(wire: Wire, end: number, depth: number): Json[] {
  let items: Json[] | undefined;
  while (wire.reader.pos < end) {
    const tag = wire.reader.uint32();
    if (tag === ITEMS) {
      const item = readValue(wire, wire.enter(end), depth + 1) ?? null;
      if (items) items.push(item);
      else items = [item];
    } else wire.skip(tag, end);
  }
  return items ?? [];
}

function readMap(wire: Wire, end: number, depth: number): Json {
  const entries: [string, Json][] = [];
  wire.forEach(ITEMS, wire.reader.pos, end, (from, to) => {
    const entry: [string, Json] = ["", null];
    wire.forEach(
      KEY,
      from,
      to,
      (start, stop) => (entry[0] = Buffer.from(wire.reader.raw(start, stop)).toString()),
    );
    wire.forEach(VALUE, from, to, (_, stop) => (entry[1] = readValue(wire, stop, depth + 1) ?? null));
    entries.push(entry);
  });
  return Object.fromEntries(entries);
}
