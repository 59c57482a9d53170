import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { type ExportResult, ExportResultCode } from "@opentelemetry/core";
import type { LogRecordExporter, ReadableLogRecord } from "@opentelemetry/sdk-logs";
import type { Logger } from "pino";

const GATHER_MS = 100;
const MAX_BATCH = 500;
const MAX_QUEUED = 100_000;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 10_000;

/** The exporters give an HTTP or gRPC status as `code`; they retry HTTP's passing faults under no code. */
const RETRYABLE_CODES = new Set<unknown>([
  status.CANCELLED,
  status.DEADLINE_EXCEEDED,
  status.ABORTED,
  status.OUT_OF_RANGE,
  status.UNAVAILABLE,
  status.DATA_LOSS,
]);

/**
 * Delivers finding events in order, one batch at a time, and keeps them through an outage of the
 * backend. OpenTelemetry's batch processor drops a batch that fails, and may reorder a retraction.
 */
export class Outbox {
  readonly #exporter: LogRecordExporter;
  readonly #log: Logger;
  readonly #onDropped: (count: number, reason: string) => void;
  readonly #queue: ReadableLogRecord[] = [];
  readonly #closed = new AbortController();
  #draining: Promise<void> | undefined;

  constructor(exporter: LogRecordExporter, log: Logger, onDropped: (count: number, reason: string) => void) {
    this.#exporter = exporter;
    this.#log = log;
    this.#onDropped = onDropped;
  }

  add(record: ReadableLogRecord): void {
    if (this.#queue.length < MAX_QUEUED) this.#queue.push(record);
    else this.#onDropped(1, "queue_full");
    this.#draining ??= this.#drain();
  }

  /** Sends what is left, giving up after `timeoutMs`. */
  async close(timeoutMs: number): Promise<void> {
    await Promise.race([this.#draining, sleep(timeoutMs, undefined, { ref: false })]);
    this.#closed.abort();
    if (this.#queue.length > 0)
      this.#log.error({ count: this.#queue.length }, "findings were not delivered before shutdown");
    else await this.#exporter.shutdown();
  }

  async #drain(): Promise<void> {
    await sleep(GATHER_MS);
    let backoffMs = FIRST_BACKOFF_MS;
    while (this.#queue.length > 0 && !this.#closed.signal.aborted) {
      const batch = this.#queue.slice(0, MAX_BATCH);
      const { code, error } = await this.#export(batch);
      if (code === ExportResultCode.FAILED && isRetryable(error)) {
        if (backoffMs === FIRST_BACKOFF_MS)
          this.#log.warn({ cause: String(error) }, "the backend is unreachable; retrying");
        await sleep(backoffMs * (0.5 + Math.random()), undefined, { ref: false });
        backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS);
        continue;
      }
      if (code === ExportResultCode.FAILED) {
        this.#log.error({ cause: String(error), count: batch.length }, "the backend refused findings");
        this.#onDropped(batch.length, "refused");
      }
      this.#queue.splice(0, batch.length);
      backoffMs = FIRST_BACKOFF_MS;
    }
    this.#draining = undefined;
  }

  #export(batch: ReadableLogRecord[]): Promise<ExportResult> {
    return new Promise<ExportResult>((resolve) => this.#exporter.export(batch, resolve)).catch(
      (error: Error) => ({
        code: ExportResultCode.FAILED,
        error,
      }),
    );
  }
}

function isRetryable(error: Error | undefined): boolean {
  const code = error && "code" in error ? error.code : undefined;
  return typeof code !== "number" || RETRYABLE_CODES.has(code);
}
