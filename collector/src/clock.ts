/** The longest gap between two readings that counts in full. */
const MAX_STEP_MS = 1000;

/**
 * The engine's clock. It stands still while the process does, because spans could not be received
 * then: a suspended or stalled collector must not take its own absence for the senders' silence.
 */
export class Clock {
  #lastReadingMs = performance.now();
  #elapsedMs = 0;

  now(): number {
    const readingMs = performance.now();
    this.#elapsedMs += Math.min(readingMs - this.#lastReadingMs, MAX_STEP_MS);
    this.#lastReadingMs = readingMs;
    return this.#elapsedMs;
  }
}
