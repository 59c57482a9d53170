import ms from "ms";
import * as z from "zod";

/** A length of time with its unit, such as `30s`, in milliseconds. A bare number is ambiguous. */
export const durationSchema = z.unknown().transform((value, context) => {
  const hasUnit = typeof value === "string" && /^\d.*[a-z]$/i.test(value.trim());
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- ms returns undefined for other text
  const durationMs = hasUnit ? (ms(value.trim() as ms.StringValue) as number | undefined) : undefined;
  if (durationMs !== undefined) return durationMs;
  context.addIssue({
    code: "custom",
    message: "expected a duration with its unit, such as 500ms, 30s, 5m or 2h",
  });
  return z.NEVER;
});

export function describeDuration(durationMs: number): string {
  const [unitMs, unit] = UNITS.find(([size]) => durationMs >= size && durationMs % size === 0) ?? [1000, "s"];
  return `${Number((durationMs / unitMs).toFixed(3))}${unit}`;
}

const UNITS: readonly [number, string][] = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "m"],
];
