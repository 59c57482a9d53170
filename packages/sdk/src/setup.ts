import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

export interface SetupOptions {
  /** Defaults to OTEL_SERVICE_NAME. */
  readonly service?: string;
  /** The collector's base URL. Defaults to OTEL_EXPORTER_OTLP_ENDPOINT, then http://localhost:4318. */
  readonly endpoint?: string;
  readonly headers?: Record<string, string>;
}

export interface Tracing {
  /** Sends the spans that have ended. Await it before `process.exit` or the end of a serverless call. */
  flush(): Promise<void>;
  shutdown(): Promise<void>;
}

/** Far below OpenTelemetry's 5 s, because an alert cannot come before its span. */
const EXPORT_DELAY_MS = 200;
const MAX_QUEUED_SPANS = 65_536;

/** Registers a tracer provider that sends spans to a collector, for applications that have none. */
export function setup({ service, endpoint, headers }: SetupOptions = {}): Tracing {
  const url =
    endpoint === undefined
      ? undefined
      : `${new URL(endpoint).href.replace(/\/(?:v1\/traces)?$/, "")}/v1/traces`;
  const processor = new BatchSpanProcessor(
    new OTLPTraceExporter({ url, headers, concurrencyLimit: Infinity }),
    {
      scheduledDelayMillis: EXPORT_DELAY_MS,
      maxQueueSize: MAX_QUEUED_SPANS,
    },
  );
  const resource = defaultResource()
    .merge(detectResources({ detectors: [envDetector] }))
    .merge(resourceFromAttributes(service === undefined ? {} : { "service.name": service }));
  const provider = new BasicTracerProvider({ resource, spanProcessors: [processor] });
  if (!trace.setGlobalTracerProvider(provider)) {
    throw new Error(
      "A tracer provider is already registered. Skip setup() and add an OTLP exporter for the collector to that one.",
    );
  }
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());

  let hasWarned = false;
  const flush = (): Promise<void> =>
    provider.forceFlush().catch((error: unknown) => {
      if (!hasWarned)
        process.emitWarning(`Spans could not be sent to the collector: ${String(error)}`, "RailspanWarning");
      hasWarned = true;
    });
  const flushAtExit = (): void => void flush();
  process.on("beforeExit", flushAtExit);
  return {
    flush,
    async shutdown() {
      process.off("beforeExit", flushAtExit);
      await flush();
      await provider.shutdown();
      trace.disable();
    },
  };
}
