import { compareSteps, type Step } from "../../trajectory/step.ts";
import { FINISHED_BEFORE } from "../bindings.ts";
import { basisOfLookingBackAt, EachChecker } from "../each-checker.ts";
import { comesAfter, History, type Search } from "../history.ts";
import type { Outcome } from "../rule.ts";
import { describeStep, withArticle } from "../selector.ts";
import { defineForm } from "./form.ts";

const STARTED_EARLIER: Search = {
  direction: "earlier",
  relates: (step, trigger) => compareSteps(step, trigger) < 0,
};

export const notAfter = defineForm({
  key: "not_after",
  defaultScope: "conversation",
  shape: (kit) => ({
    each: kit.each(),
    not_after: kit.related("attempt"),
    unless: kit.related("success").optional(),
  }),
  compile({ each, not_after: barring, unless }) {
    const exception = unless ? ` without ${withArticle(unless.describe())} in between` : "";
    const expectation = `not to come after ${withArticle(barring.describe())}${exception}.`;

    function judge(step: Step, bars: History, lifts: History | undefined): Outcome {
      const bar = bars.nearest(step, STARTED_EARLIER);
      if (!bar.sure && !bar.possible) return undefined;
      const lift = lifts?.nearest(step, FINISHED_BEFORE);
      if (!comesAfter(bar.sure, lift?.sure)) {
        return comesAfter(bar.possible, lift?.sure) ? bar.possible?.doubt : undefined;
      }
      const doubt = comesAfter(lift?.possible, bar.sure) ? lift?.possible?.doubt : lifts?.gapAround(step);
      return doubt ?? { message: `Expected ${describeStep(step)} ${expectation}`, evidence: bar.sure?.step };
    }

    return {
      basis: unless ? basisOfLookingBackAt([unless]) : "count",
      triggers: each.lane,
      related: unless ? [barring.lane, unless.lane] : [barring.lane],
      start(context) {
        const bars = new History(barring, context);
        const lifts = unless && new History(unless, context);
        return new EachChecker(context, each, lifts ? [bars, lifts] : [bars], (step) =>
          judge(step, bars, lifts),
        );
      },
    };
  },
});
