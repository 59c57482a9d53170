import { durationSchema } from "../../values/duration.ts";
import { Unknown } from "../../values/unknown.ts";
import { MissingKey } from "../expression.ts";
import type { Ending, Outcome } from "../rule.ts";
import { RunView } from "../views.ts";
import { defineForm } from "./form.ts";

export const outcome = defineForm({
  key: "outcome",
  defaultScope: "run",
  shape: (kit) => ({ outcome: kit.condition({ run: "Run" }), within: durationSchema.optional() }),
  compile({ outcome: condition, within }, { pricing, appliesTo }) {
    function judge(ending: Ending): Outcome {
      const own = ending.steps.filter((step) => step.happened && step.kind !== "event");
      if (appliesTo && own.every((step) => appliesTo(step) === false)) return undefined;
      const missing = ending.missingAfter(-Infinity);
      if (missing) return missing;

      const endMs = own.reduce((latest, step) => Math.max(latest, step.endMs), -Infinity);
      const holds = condition.holds({
        run: new RunView(ending.steps, pricing, endMs + (within ?? Infinity)),
      });
      if (holds instanceof MissingKey && holds.message.includes("run.outcomes")) {
        return new Unknown("nothing_to_bind", `no such outcome was reported: ${holds.message}`);
      }
      if (holds !== false) return holds === true ? undefined : holds;
      return { message: `Expected the run to satisfy \`${condition.source}\`.` };
    }

    return {
      basis: "step",
      judgesEveryScope: true,
      waitsMs: within,
      start: (context) => ({
        update() {},
        conclude: (ending) => context.reportOnce(judge(ending), undefined, within),
      }),
    };
  },
});
