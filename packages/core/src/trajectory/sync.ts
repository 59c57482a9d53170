import type { Step } from "./step.ts";

/** A correction arrives as a removal and an addition of the same object. */
export interface StepListener {
  add(step: Step): void;
  remove(step: Step): void;
}

/** Brings a step in line with its draft, keeping its identity and so the findings made about it. */
export function sync(
  listener: StepListener,
  step: Step | undefined,
  draft: Step | undefined,
): Step | undefined {
  if (step && draft && step.saysTheSameAs(draft)) return step;
  if (step) listener.remove(step);
  if (!draft) return undefined;
  const current = step?.kind === draft.kind ? Object.assign(step, draft, { notes: step.notes }) : draft;
  listener.add(current);
  return current;
}

export function syncAll(listener: StepListener, steps: readonly Step[], drafts: readonly Step[]): Step[] {
  for (let index = drafts.length; index < steps.length; index++) listener.remove(steps[index]!);
  return drafts.map((draft, index) => sync(listener, steps[index], draft)!);
}
