const REDRAW_MS = 200;
const QUIET_AT_FIRST_MS = 500;

let isShown = false;

/** Takes the progress line off the terminal. Call it before printing anything while inputs are read. */
export function clearProgress(): void {
  if (isShown) process.stderr.write("\r\u001B[K");
  isShown = false;
}

/** One line on standard error that says how much has been read, if that is a terminal. */
export class Progress {
  readonly #totalBytes: number | undefined;
  #readBytes = 0;
  #drawAtMs = performance.now() + QUIET_AT_FIRST_MS;

  constructor(totalBytes: number | undefined) {
    this.#totalBytes = totalBytes;
  }

  advance(byteCount: number): void {
    this.#readBytes += byteCount;
    if (!process.stderr.isTTY || performance.now() < this.#drawAtMs) return;
    this.#drawAtMs = performance.now() + REDRAW_MS;
    const total = this.#totalBytes;
    const share = total
      ? ` of ${megabytes(total)} (${Math.min(100, Math.floor((100 * this.#readBytes) / total))}%)`
      : "";
    process.stderr.write(`\rRead ${megabytes(this.#readBytes)}${share}\u001B[K`);
    isShown = true;
  }
}

function megabytes(byteCount: number): string {
  return `${(byteCount / 1e6).toFixed(1)} MB`;
}
