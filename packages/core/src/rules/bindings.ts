import { finishedBefore, type Step } from "../trajectory/step.ts";
import { Unknown } from "../values/unknown.ts";
import { comesAfter, History, type Search } from "./history.ts";
import type { CheckContext } from "./rule.ts";
import type { Selector } from "./selector.ts";
import { StepView } from "./views.ts";

export const FINISHED_BEFORE: Search = { direction: "earlier", relates: finishedBefore };

/** One name of a rule's `with`. */
export class Binding {
  readonly name: string;
  readonly selector: Selector;
  readonly unbound: Unknown;

  constructor(name: string, selector: Selector) {
    this.name = name;
    this.selector = selector;
    this.unbound = new Unknown(
      "nothing_to_bind",
      `no ${selector.describe()} came before it to bind as "${name}"`,
    );
  }
}

/** A rule's `with` in one scope: each name stands for the latest match finished before the step. */
export class Bindings {
  readonly histories: readonly History[];
  readonly #bindings: readonly Binding[];

  constructor(bindings: readonly Binding[], context: CheckContext) {
    this.#bindings = bindings;
    this.histories = bindings.map(({ selector }) => new History(selector, context));
  }

  /** The step's view with every name bound, and the first bound step as evidence. */
  bind(step: Step): { view: StepView; evidence: Step | undefined } | Unknown {
    const view = new StepView(step);
    let evidence: Step | undefined;
    for (const [index, { name, unbound }] of this.#bindings.entries()) {
      const { sure, possible } = this.histories[index]!.nearest(step, FINISHED_BEFORE);
      if (possible?.doubt && comesAfter(possible, sure)) return possible.doubt;
      if (!sure) return unbound;
      view[name] = new StepView(sure.step);
      evidence ??= sure.step;
    }
    return { view, evidence };
  }
}
