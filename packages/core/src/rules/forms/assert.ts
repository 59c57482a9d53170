import { Unknown } from "../../values/unknown.ts";
import { Bindings } from "../bindings.ts";
import { basisOfLookingBackAt, EachChecker } from "../each-checker.ts";
import { describeStep } from "../selector.ts";
import { defineForm } from "./form.ts";

export const assert = defineForm({
  key: "assert",
  defaultScope: "conversation",
  shape: (kit) => ({ each: kit.each(), with: kit.bindings(), assert: kit.condition() }),
  compile: ({ each, with: named, assert: condition }) => ({
    basis: named.length === 0 ? "step" : basisOfLookingBackAt(named.map(({ selector }) => selector)),
    triggers: each.lane,
    related: named.map(({ selector }) => selector.lane),
    start(context) {
      const bindings = new Bindings(named, context);
      return new EachChecker(context, each, bindings.histories, (step) => {
        const bound = bindings.bind(step);
        if (bound instanceof Unknown) return bound;
        const holds = condition.holds(bound.view);
        if (holds !== false) return holds === true ? undefined : holds;
        return {
          message: `Expected ${describeStep(step)} to satisfy \`${condition.source}\`.`,
          evidence: bound.evidence,
        };
      });
    },
  }),
});
