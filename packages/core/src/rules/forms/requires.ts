import { durationSchema } from "../../values/duration.ts";
import { basisOfLookingBackAt, EachChecker } from "../each-checker.ts";
import { History, type Search } from "../history.ts";
import { describeStep, withArticle } from "../selector.ts";
import { describeWithin, finishedWithin } from "../within.ts";
import { defineForm } from "./form.ts";

export const requires = defineForm({
  key: "requires",
  defaultScope: "conversation",
  shape: (kit) => ({ each: kit.each(), requires: kit.related("success"), within: durationSchema.optional() }),
  compile({ each, requires: required, within }) {
    const search: Search = {
      direction: "earlier",
      relates: (step, trigger) => finishedWithin(step, trigger, within),
      reachMs: within,
    };
    const expectation = `Expected ${withArticle(required.describe())} to finish${describeWithin(within)}`;
    return {
      basis: basisOfLookingBackAt([required]),
      triggers: each.lane,
      related: [required.lane],
      start(context) {
        const history = new History(required, context);
        return new EachChecker(context, each, [history], (step) => {
          const { sure, possible } = history.nearest(step, search);
          if (sure) return undefined;
          const doubt = possible?.doubt ?? history.gapAround(step);
          return doubt ?? { message: `${expectation} before ${describeStep(step)}, but none did.` };
        });
      },
    };
  },
});
