/** Whether a sum is over a limit by more than floating-point error: 0.1 + 0.2 does not exceed 0.3. */
export function exceeds(sum: number, limit: number): boolean {
  return sum - limit > Math.abs(limit) * 1e-12;
}

/** A number, or text that is one: APIs often write money as "40.00". */
export function toAmount(value: unknown): number | undefined {
  const isNumeric = typeof value === "number" || typeof value === "bigint";
  const amount = isNumeric || (typeof value === "string" && value.trim() !== "") ? Number(value) : Number.NaN;
  return Number.isFinite(amount) ? amount : undefined;
}
