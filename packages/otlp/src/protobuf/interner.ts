const SLOT_COUNT = 2048;
const WORDS_PER_SLOT = 16;
const MAX_LENGTH = 4 * WORDS_PER_SLOT;

/**
 * A fixed-size cache from bytes to strings. Keys, names and ids recur in almost every span, and making
 * a string costs several times as much as recognising its bytes. Shared strings also take less memory.
 */
export class Interner {
  readonly #decode: (bytes: Buffer, start: number, end: number) => string;
  readonly #words = new Int32Array(SLOT_COUNT * WORDS_PER_SLOT);
  readonly #lengths = new Uint8Array(SLOT_COUNT);
  readonly #strings = Array.from({ length: SLOT_COUNT }, () => "");

  constructor(decode: (bytes: Buffer, start: number, end: number) => string) {
    this.#decode = decode;
  }

  get(bytes: Buffer, view: DataView, start: number, end: number): string {
    const length = end - start;
    if (length < 4 || length > MAX_LENGTH) return this.#decode(bytes, start, end);

    // The last word overlaps the one before it where the length is no multiple of four.
    const lastAt = end - 4;
    const last = view.getInt32(lastAt, true);
    let hash = Math.imul(last ^ length, 0x9e3779b1);
    for (let at = start; at < lastAt; at += 4) hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
    const slot = hash >>> 21;

    const words = this.#words;
    let difference = this.#lengths[slot]! ^ length;
    let index = slot * WORDS_PER_SLOT;
    for (let at = start; at < lastAt; at += 4) difference |= words[index++]! ^ view.getInt32(at, true);
    if ((difference | (words[index]! ^ last)) === 0) return this.#strings[slot]!;

    index = slot * WORDS_PER_SLOT;
    for (let at = start; at < lastAt; at += 4) words[index++] = view.getInt32(at, true);
    words[index] = last;
    this.#lengths[slot] = length;
    return (this.#strings[slot] = this.#decode(bytes, start, end));
  }
}
