import * as z from "zod";
import { completesLoop } from "../../trajectory/loops.ts";
import type { Step } from "../../trajectory/step.ts";
import { globMatcher } from "../../values/glob.ts";
import { both, type Truth } from "../../values/unknown.ts";
import { keyedObject, namesSchema } from "../../yaml-file.ts";
import type { Lane } from "../lane.ts";
import { type CheckContext, type Checker, isViolation, type Outcome } from "../rule.ts";
import { describeStep, laneOf } from "../selector.ts";
import { defineForm } from "./form.ts";

const TOOL_CALLS = laneOf("tool", ["*"]);

export const loop = defineForm({
  key: "loop",
  defaultScope: "run",
  shape: () => ({ loop: keyedObject({ repeats: z.int().min(2), except: namesSchema.default([]) }) }),
  compile({ loop: { repeats, except } }, { appliesTo }) {
    const isExcepted = globMatcher(except);
    const counts = (step: Step): Truth =>
      step.standing === "real" && !isExcepted(step.name) && (appliesTo?.(step) ?? true);
    return {
      basis: "count",
      triggers: TOOL_CALLS,
      start: (context) => new LoopChecker(repeats, counts, context),
    };
  },
});

/** What is known after the call at `index` of the lane. */
interface Progress {
  readonly index: number;
  readonly step: Step | undefined;
  readonly outcome: Outcome;
}

class LoopChecker implements Checker {
  readonly #repeats: number;
  readonly #counts: (step: Step) => Truth;
  readonly #context: CheckContext;
  readonly #lane: Lane;
  readonly #calls: Step[] = [];
  readonly #progress: Progress[] = [];

  constructor(repeats: number, counts: (step: Step) => Truth, context: CheckContext) {
    this.#repeats = repeats;
    this.#counts = counts;
    this.#context = context;
    this.#lane = context.lane(TOOL_CALLS);
  }

  update(fromMs: number): void {
    const { steps } = this.#lane;
    const from = this.#lane.firstAffected(fromMs);
    while ((this.#progress.at(-1)?.index ?? -1) >= from) this.#progress.pop();
    this.#calls.length = this.#progress.length;
    for (let index = from; index < steps.length && !isViolation(this.#progress.at(-1)?.outcome); index++) {
      this.#take(steps[index]!, index);
    }
    const last = this.#progress.at(-1);
    this.#context.reportOnce(last?.outcome, last?.step);
  }

  #take(step: Step, index: number): void {
    const counts = this.#counts(step);
    if (counts === false) return;
    const last = this.#calls.push(step) - 1;
    const loops = both(step.gap ?? completesLoop(this.#calls, last, this.#repeats), counts);
    const earlier = this.#progress.at(-1);
    if (loops === true) {
      const expectation = `Expected no call or cycle of calls to come ${this.#repeats} times running with equal arguments`;
      this.#progress.push({
        index,
        step,
        outcome: { message: `${expectation}, but ${describeStep(step)} completes one.` },
      });
    } else if (loops === false || earlier?.outcome) {
      this.#progress.push({ index, step: earlier?.step, outcome: earlier?.outcome });
    } else {
      this.#progress.push({ index, step, outcome: loops });
    }
  }
}
