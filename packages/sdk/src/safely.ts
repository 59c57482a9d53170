import { diag } from "@opentelemetry/api";

/** Observation never throws into the agent, whether the fault is ours, a processor's or a callback's. */
export function safely<T>(observe: () => T): T | undefined {
  try {
    return observe();
  } catch (error) {
    diag.error("railspan could not record a call", error);
    return undefined;
  }
}
