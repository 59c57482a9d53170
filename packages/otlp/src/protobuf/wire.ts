import protobuf from "protobufjs/minimal.js";
import { Interner } from "./interner.ts";

const [VARINT, FIXED_64, DELIMITED, FIXED_32] = [0, 1, 2, 5];
export const varint = (field: number): number => (field << 3) | VARINT;
export const fixed64 = (field: number): number => (field << 3) | FIXED_64;
export const delimited = (field: number): number => (field << 3) | DELIMITED;
export const fixed32 = (field: number): number => (field << 3) | FIXED_32;

// A string that has been a property name is unique in V8, so it compares with a literal by pointer.
const keys = new Interner(
  (bytes, start, end) => Object.keys({ [bytes.toString("utf8", start, end)]: 0 })[0]!,
);
const texts = new Interner((bytes, start, end) => bytes.toString("utf8", start, end));
const ids = new Interner((bytes, start, end) => bytes.toString("hex", start, end));

const HEX_DIGITS = Buffer.from("0123456789abcdef");
const hex = (word: number, shift: number): number => HEX_DIGITS[(word >>> shift) & 15]!;

/** protobufjs's reader, with the few reads that OTLP needs to be fast. */
export class Wire {
  readonly reader: protobuf.Reader;
  readonly #bytes: Buffer;
  readonly #view: DataView;

  constructor(bytes: Buffer) {
    this.reader = protobuf.Reader.create(bytes);
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  /** Reads a field's length, and returns where the field ends, which must be by `limit`. */
  enter(limit: number): number {
    const length = this.reader.uint32();
    const end = this.reader.pos + length;
    if (end > limit) throw new RangeError("a field is longer than the message that holds it");
    return end;
  }

  skip(tag: number, limit: number): void {
    this.reader.skipType(tag & 7, 0, tag >>> 3);
    if (this.reader.pos > limit) throw new RangeError("a field is longer than the message that holds it");
  }

  /** Calls `read` for each field with this tag, positioned at its start, and skips the others. */
  forEach(
    wanted: number,
    start: number,
    end: number,
    read: (start: number, end: number, tagAt: number) => void,
  ): void {
    const { reader } = this;
    reader.pos = start;
    while (reader.pos < end) {
      const tagAt = reader.pos;
      const tag = reader.uint32();
      if (tag === wanted) {
        const fieldEnd = this.enter(end);
        read(reader.pos, fieldEnd, tagAt);
        reader.pos = fieldEnd;
      } else this.skip(tag, end);
    }
  }

  key(limit: number): string {
    return this.#intern(keys, limit);
  }

  text(limit: number): string {
    return this.#intern(texts, limit);
  }

  /** An id that many spans share, as hex. */
  sharedId(limit: number): string {
    return this.#intern(ids, limit);
  }

  spanId(limit: number): string {
    const end = this.enter(limit);
    const at = this.reader.pos;
    this.reader.pos = end;
    if (end - at !== 8) return this.#bytes.toString("hex", at, end);
    // Cheaper than a call into Node, which every span would make.
    const [high, low] = [this.#view.getUint32(at), this.#view.getUint32(at + 4)];
    // biome-ignore format: eight digits a line
    return String.fromCharCode(
      hex(high, 28), hex(high, 24), hex(high, 20), hex(high, 16), hex(high, 12), hex(high, 8), hex(high, 4), hex(high, 0),
      hex(low, 28), hex(low, 24), hex(low, 20), hex(low, 16), hex(low, 12), hex(low, 8), hex(low, 4), hex(low, 0),
    );
  }

  /** Nanoseconds overflow a double, so the two halves are divided apart: 2^32 ns is 4294.967296 ms. */
  timeMs(): number {
    const low = this.reader.fixed32();
    const high = this.reader.fixed32();
    const rest = high * 967_296 + low;
    const wholeMs = Math.floor(rest / 1e6);
    return high * 4294 + wholeMs + (rest - wholeMs * 1e6) / 1e6;
  }

  #intern(interner: Interner, limit: number): string {
    const end = this.enter(limit);
    const text = interner.get(this.#bytes, this.#view, this.reader.pos, end);
    this.reader.pos = end;
    return text;
  }
}
