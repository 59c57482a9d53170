import { Engine, type RuleSet } from "@railspan/core";
import type { Encoding, PartialSuccess, Signal } from "@railspan/otlp";
import type { Logger } from "pino";
import { Clock } from "./clock.ts";
import type { Config } from "./config.ts";
import type { Backend } from "./outputs/backend.ts";
import { Outputs } from "./outputs/outputs.ts";
import { decode } from "./receivers/decode.ts";
import { Refusal, refusalOf } from "./receivers/intake.ts";

const TICK_MS = 100;
/** A sender that is wrong once is wrong in every request. The counters have the full numbers. */
const COMPLAINT_INTERVAL_MS = 10_000;

/** From a request's bytes to the outputs. */
export class Pipeline {
  readonly outputs: Outputs;
  readonly #engine: Engine;
  readonly #log: Logger;
  readonly #clock = new Clock();
  readonly #ticker: NodeJS.Timeout;
  readonly #lastComplaintMs = new Map<string, number>();

  constructor(rules: RuleSet, config: Config, backend: Backend, log: Logger) {
    this.#log = log;
    const health = {
      retainedBytes: () => this.#engine.stats.retainedBytes,
      evictedConversations: () => this.#engine.stats.evictedConversations,
    };
    this.outputs = new Outputs({ slices: config.slices, backend, health, log });
    this.#engine = new Engine(rules, (event) => this.outputs.take(event), config);
    this.#ticker = setInterval(() => this.#guarded(() => this.#engine.advance(this.#clock.now())), TICK_MS);
  }

  take(signal: Signal, encoding: Encoding, body: Buffer): PartialSuccess {
    const decoded = decode(signal, encoding, body);
    this.#engine.ingest(decoded, this.#clock.now());
    if (signal === "traces") this.outputs.health.spans.add(decoded.spans.length);
    if (decoded.rejectedCount > 0) this.outputs.health.rejectedSpans.add(decoded.rejectedCount);
    if (decoded.problem !== undefined && signal !== "metrics")
      this.#complain("partial", decoded.problem, "a request was partly accepted");
    return decoded;
  }

  refuse(error: unknown): Refusal {
    const refusal = refusalOf(error);
    if (!refusal) {
      this.#log.error({ err: error }, "a request failed");
      return this.refuse(new Refusal("internal", "the collector failed on this request; see its log"));
    }
    this.outputs.health.refusedRequests.add(1, { reason: refusal.reason });
    this.#complain(refusal.reason, refusal.message, "a request was refused");
    return refusal;
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker);
    this.#guarded(() => this.#engine.stop());
    await this.outputs.close();
  }

  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#log.error({ err: error }, "evaluation failed");
    }
  }

  #complain(topic: string, cause: string, message: string): void {
    const nowMs = this.#clock.now();
    if (nowMs - (this.#lastComplaintMs.get(topic) ?? -Infinity) < COMPLAINT_INTERVAL_MS) return;
    this.#lastComplaintMs.set(topic, nowMs);
    this.#log.warn({ cause }, message);
  }
}
