import { isObject, type Json, type JsonObject } from "@railspan/core";
import { decodeJsonLogs } from "../json/logs.ts";
import { decodeJsonTraces } from "../json/traces.ts";
import { listOf } from "../json/values.ts";
import type { Batch } from "./item.ts";
import { tempoResourceSpansOf } from "./tempo.ts";

/**
 * An OTLP/JSON request of any signal, or a backend's export of one. Saved files take liberties that
 * a sender may not, so they are put right here and the receiver's decoder stays strict.
 */
export function decodeOtlpDocument(document: JsonObject): Batch[] | undefined {
  // Tempo's v2 API and Jaeger's v3 API each wrap the request.
  const written = [document.trace, document.result].filter(isObject).find(isRequest) ?? document;
  if (!isRequest(written)) return undefined;
  const request = hasSnakeCase(written) ? withCamelCaseKeys(written) : written;
  const resourceSpans = [...listOf(request, "resourceSpans"), ...(tempoResourceSpansOf(request) ?? [])];
  const traces = decodeJsonTraces({ resourceSpans: resourceSpans.map(withScopeSpans) });
  return "resourceLogs" in request ? [traces, decodeJsonLogs(request)] : [traces];
}

function isRequest(value: JsonObject): boolean {
  return (
    Object.keys(value).some((key) => /^resource(?:Spans|Logs|Metrics|_spans|_logs|_metrics)$/.test(key)) ||
    tempoResourceSpansOf(value) !== undefined
  );
}

/** The first two levels of keys tell, which spares most files a copy. */
function hasSnakeCase(request: JsonObject): boolean {
  return [request, ...Object.values(request).flat()].some(
    (value) => isObject(value) && Object.keys(value).some((key) => key.includes("_")),
  );
}

/** Attribute names are safe from this: in OTLP they are values, not keys. */
function withCamelCaseKeys(object: JsonObject): JsonObject {
  const convert = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(convert);
    return isObject(value) ? withCamelCaseKeys(value) : value;
  };
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [
      key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
      convert(value),
    ]),
  );
}

/** Early versions of OTLP had another name for scopes, which Grafana's trace download still uses. */
function withScopeSpans(resourceSpans: Json): Json {
  if (!isObject(resourceSpans) || !("instrumentationLibrarySpans" in resourceSpans)) return resourceSpans;
  const scopeSpans = ["scopeSpans", "instrumentationLibrarySpans"].flatMap((key) =>
    listOf(resourceSpans, key),
  );
  return { ...resourceSpans, scopeSpans };
}
