import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";

export const CHUNK_BYTES = 128 * 1024;
const HEAD_BYTES = 1024;

const GZIP = Buffer.from([0x1f, 0x8b]);
const ZSTD = Buffer.from([0x28, 0xb5, 0x2f, 0xfd]);
const ZIP = Buffer.from("PK\x03\x04");

export interface Bytes {
  /** Enough of the start to tell the format by. */
  readonly head: Buffer;
  /** Everything, the head included. */
  readonly chunks: AsyncIterable<Buffer>;
}

/** The bytes of a source, out of gzip if they are in it. */
export async function unpack(source: AsyncIterable<Buffer>): Promise<Bytes> {
  const bytes = await peek(source);
  const has = (magic: Buffer, at = 0): boolean => magic.equals(bytes.head.subarray(at, at + magic.length));
  if (has(GZIP)) return peek(gunzip(bytes.chunks));
  if (has(ZIP)) throw new Error("it is a zip archive: unpack it first");
  if (has(ZSTD)) throw new Error("it is compressed with zstd: pipe it in through `zstd -dc`");
  // The Collector's file exporter compresses each request behind its length.
  if (has(ZSTD, 4)) throw new Error("its requests are compressed with zstd: export without `compression`");
  return bytes;
}

async function* gunzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (error) {
    const isZlibError = error instanceof Error && "code" in error && String(error.code).startsWith("Z_");
    throw isZlibError ? new Error(`its gzip data is damaged: ${error.message}`) : error;
  }
}

async function peek(source: AsyncIterable<Buffer>): Promise<Bytes> {
  const rest = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < HEAD_BYTES) {
    const next = await rest.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* replay(): AsyncGenerator<Buffer> {
    yield start;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { head: start.subarray(0, HEAD_BYTES), chunks: replay() };
}
