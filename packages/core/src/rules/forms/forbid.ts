import { EachChecker } from "../each-checker.ts";
import { describeStep } from "../selector.ts";
import { defineForm } from "./form.ts";

export const forbid = defineForm({
  key: "forbid",
  defaultScope: "run",
  shape: (kit) => ({ forbid: kit.each() }),
  compile: ({ forbid: selector }) => ({
    basis: "step",
    triggers: selector.lane,
    start: (context) =>
      new EachChecker(context, selector, [], (step) => ({
        message: `Expected no ${selector.describe()}, but ${describeStep(step)} ${step.kind === "tool" ? "was attempted" : "is one"}.`,
      })),
  }),
});
