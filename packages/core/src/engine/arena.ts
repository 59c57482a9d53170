import type { ByteSink, SpanReader } from "../span.ts";

const BLOCK_BYTES = 2048;
/** Each further slab is twice as large. Pages cost nothing until they are written. */
const FIRST_SLAB_BLOCKS = 32;
const NO_BLOCK = -1;

/**
 * Memory for kept spans, in blocks that are used again. A buffer for each trace would do, but V8
 * answers every 64 MB of new buffers with a full collection, which then costs more than all the rules.
 */
export class Arena {
  readonly #slabs: Buffer[] = [];
  /** For each block, the next one of its tape, or of the free list. */
  readonly #next: number[] = [];
  #firstFree = NO_BLOCK;

  /** Takes a block and links it after `previous`. */
  extend(previous: number): number {
    let block = this.#firstFree;
    if (block === NO_BLOCK) {
      block = this.#next.length;
      this.#slabs[slabOf(block)] ??= Buffer.allocUnsafeSlow(
        FIRST_SLAB_BLOCKS * BLOCK_BYTES * 2 ** slabOf(block),
      );
    } else this.#firstFree = this.#next[block]!;
    this.#next[block] = NO_BLOCK;
    if (previous !== NO_BLOCK) this.#next[previous] = block;
    return block;
  }

  free(first: number, last: number): void {
    this.#next[last] = this.#firstFree;
    this.#firstFree = first;
  }

  write(block: number, offset: number, source: Buffer, start: number, end: number): void {
    source.copy(this.#slabs[slabOf(block)]!, offsetOf(block) + offset, start, end);
  }

  read(first: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    for (let block = first, at = 0; at < length; block = this.#next[block]!, at += BLOCK_BYTES) {
      this.#slabs[slabOf(block)]!.copy(bytes, at, offsetOf(block), offsetOf(block) + BLOCK_BYTES);
    }
    return bytes;
  }
}

function slabOf(block: number): number {
  return 31 - Math.clz32(Math.floor(block / FIRST_SLAB_BLOCKS) + 1);
}

function offsetOf(block: number): number {
  return (block - FIRST_SLAB_BLOCKS * ((1 << slabOf(block)) - 1)) * BLOCK_BYTES;
}

/** Where one copy of spans ends, and how to read it. */
interface Section {
  readonly read: SpanReader;
  readonly end: number;
  readonly previous: Section | undefined;
}

/** The spans of one trace as they were sent, in the arena. It must be freed. */
export class Tape implements ByteSink {
  readonly #arena: Arena;
  #first = NO_BLOCK;
  #last = NO_BLOCK;
  #length = 0;
  #lastSection: Section | undefined;

  constructor(arena: Arena) {
    this.#arena = arena;
  }

  get byteLength(): number {
    return Math.ceil(this.#length / BLOCK_BYTES) * BLOCK_BYTES;
  }

  write(source: Buffer, start = 0, end = source.length): void {
    for (let at = start; at < end; ) {
      const offset = this.#length % BLOCK_BYTES;
      if (offset === 0) this.#last = this.#arena.extend(this.#last);
      if (this.#first === NO_BLOCK) this.#first = this.#last;
      const count = Math.min(end - at, BLOCK_BYTES - offset);
      this.#arena.write(this.#last, offset, source, at, at + count);
      this.#length += count;
      at += count;
    }
  }

  /** Says how to read what was written since the last call. */
  seal(read: SpanReader): void {
    this.#lastSection = { read, end: this.#length, previous: this.#lastSection };
  }

  readSpans(): ReturnType<SpanReader> {
    const bytes = this.#arena.read(this.#first, this.#length);
    const sections: Section[] = [];
    for (let section = this.#lastSection; section; section = section.previous) sections.push(section);
    return sections
      .toReversed()
      .flatMap(({ read, end, previous }) => read(bytes.subarray(previous?.end, end)));
  }

  free(): void {
    if (this.#first !== NO_BLOCK) this.#arena.free(this.#first, this.#last);
    this.#first = NO_BLOCK;
  }
}
