import { isObject, type Json, type JsonObject } from "@railspan/core";

/** Tempo's v1 API and Grafana's download call OTLP's list of resources `batches`. */
export function tempoResourceSpansOf({ batches }: JsonObject): Json[] | undefined {
  // The word is common enough for an unrelated file to have it.
  return Array.isArray(batches) && (batches.length === 0 || batches.some(holdsSpans)) ? batches : undefined;
}

function holdsSpans(batch: Json): boolean {
  return (
    isObject(batch) &&
    Object.keys(batch).some((key) => /^(?:scope|instrumentation_?library)_?spans$/i.test(key))
  );
}
