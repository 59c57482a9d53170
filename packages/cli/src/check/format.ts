import type { RunReport, Step, Verdict } from "@railspan/core";

/** One way to print what `check` found. Each method returns the text to print next. */
export interface Format {
  run(report: RunReport): string;
  end(counts: Readonly<Record<Verdict, number>>): string;
}

export function toolCallsOf({ steps }: RunReport): Step[] {
  return steps.filter((step) => step.kind === "tool" && step.happened);
}

/** Text from a trace, on one line and with nothing in it that a terminal would act on. */
export function plain(text: string, maxLength = Infinity): string {
  const line = text.slice(0, 4 * maxLength).replaceAll(/[\s\p{Cc}\p{Bidi_Control}\uFFFE\uFFFF]+/gu, " ");
  return (line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line).toWellFormed();
}
