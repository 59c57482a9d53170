import { randomUUID } from "node:crypto";
import { getNumberFromEnv, setGlobalErrorHandler } from "@opentelemetry/core";
import { PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import {
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import {
  AggregationTemporality,
  InstrumentType,
  MeterProvider,
  type MetricProducer,
  MetricReader,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
} from "@opentelemetry/sdk-metrics";
import type { EngineEvent } from "@railspan/core";
import { messageOf as messageOfError } from "@railspan/otlp";
import type { Logger } from "pino";
import type { Backend } from "./backend.ts";
import { labelOf, levelOf, messageOf, SCOPE, toEvent } from "./finding-event.ts";
import { createHealthMetrics, type HealthMetrics, type HealthSources } from "./health-metrics.ts";
import { Outbox } from "./outbox.ts";
import { RunMetrics } from "./run-metrics.ts";
import { MetricCursor } from "./series.ts";

const DEFAULT_METRIC_INTERVAL_MS = 10_000;
const SHUTDOWN_MS = 5000;

export interface OutputOptions {
  readonly slices: readonly string[];
  readonly backend: Backend;
  readonly health: HealthSources;
  readonly log: Logger;
}

class ScrapeReader extends MetricReader {
  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

/** Everything that leaves the collector: its log, finding events, pushed metrics and scraped ones. */
export class Outputs {
  readonly health: HealthMetrics;
  readonly #log: Logger;
  readonly #slices: readonly string[];
  readonly #resource: Resource;
  readonly #scrapes: ScrapeReader;
  readonly #meters: MeterProvider;
  readonly #runs: RunMetrics;
  readonly #outbox: Outbox | undefined;

  constructor({ slices, backend, health, log }: OutputOptions) {
    this.#log = log;
    this.#slices = slices;
    this.#resource = resourceFromAttributes({
      "service.name": "railspan",
      "service.instance.id": randomUUID(),
    }).merge(detectResources({ detectors: [envDetector] }));
    this.#runs = new RunMetrics(slices);
    this.#scrapes = new ScrapeReader({
      metricProducers: [this.#producer(AggregationTemporality.CUMULATIVE)],
    });
    const readers = [this.#scrapes, ...(backend.metrics ? [this.#pushingTo(backend.metrics)] : [])];
    this.#meters = new MeterProvider({ resource: this.#resource, readers });
    this.health = createHealthMetrics(this.#meters.getMeter(SCOPE.name), health);
    this.#outbox =
      backend.logs &&
      new Outbox(backend.logs, log, (count, reason) => this.health.droppedFindings.add(count, { reason }));
  }

  take(event: EngineEvent): void {
    this.#runs.record(event);
    if (event.type !== "finding") return;
    const { change, finding } = event;
    const { id, rule, reason, traceId, spanId } = finding;
    this.#outbox?.add(toEvent(change, finding, this.#resource, this.#slices));
    this.#log[levelOf(change, finding)](
      {
        finding: id,
        rule: rule.id,
        verdict: labelOf(change, finding),
        reason,
        trace_id: traceId,
        span_id: spanId,
      },
      messageOf(change, finding),
    );
  }

  async prometheusText(): Promise<string> {
    const { resourceMetrics } = await this.#scrapes.collect();
    return new PrometheusSerializer(undefined, false, undefined, false, true).serialize(resourceMetrics);
  }

  async close(): Promise<void> {
    await Promise.allSettled([
      this.#outbox?.close(SHUTDOWN_MS),
      this.#meters.shutdown({ timeoutMillis: SHUTDOWN_MS }),
    ]);
  }

  #pushingTo(exporter: PushMetricExporter): MetricReader {
    setGlobalErrorHandler((error) =>
      this.#log.warn({ cause: messageOfError(error) }, "metrics were not exported"),
    );
    const temporality = exporter.selectAggregationTemporality?.(InstrumentType.COUNTER);
    return new PeriodicExportingMetricReader({
      exporter,
      exportIntervalMillis: getNumberFromEnv("OTEL_METRIC_EXPORT_INTERVAL") || DEFAULT_METRIC_INTERVAL_MS,
      metricProducers: [this.#producer(temporality ?? AggregationTemporality.CUMULATIVE)],
    });
  }

  #producer(temporality: AggregationTemporality): MetricProducer {
    const cursor = new MetricCursor(temporality);
    return {
      collect: async () => {
        const metrics = Object.values(this.#runs.metrics).flatMap((metric) => cursor.read(metric));
        return {
          resourceMetrics: { resource: this.#resource, scopeMetrics: [{ scope: SCOPE, metrics }] },
          errors: [],
        };
      },
    };
  }
}
