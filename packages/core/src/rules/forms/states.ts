import * as z from "zod";
import type { Step } from "../../trajectory/step.ts";
import { both, type Truth, Unknown } from "../../values/unknown.ts";
import { keyedObject, suggest, namesSchema, oneOrMany } from "../../yaml-file.ts";
import { basisOfLookingBackAt } from "../each-checker.ts";
import { type Kit } from "../kit.ts";
import type { Lane } from "../lane.ts";
import type { CheckContext, Checker, Ending, LaneSpec, Outcome } from "../rule.ts";
import { describeStep, type Selector, unionOf } from "../selector.ts";
import { defineForm } from "./form.ts";

interface Transition {
  readonly from: string;
  readonly to: string;
  readonly selector: Selector;
  /** Unless the selector has an `ok` of its own, a failed attempt is allowed but changes nothing. */
  readonly needsSuccess: boolean;
}

interface Machine {
  readonly start: string;
  readonly final: readonly string[] | undefined;
  readonly transitions: readonly Transition[];
  readonly lane: LaneSpec;
}

function machineSchema(kit: Kit): z.ZodType<Machine> {
  const written = keyedObject({
    start: z.string(),
    final: namesSchema.optional(),
    transitions: z.record(z.string(), oneOrMany(kit.eachWith({ to: z.string() }))),
  });
  return written.transform(({ start, final, transitions: byState }, context) => {
    const transitions = Object.entries(byState).flatMap(([from, moves]) =>
      moves.map(({ fields, selector }) => ({
        from,
        to: fields.to,
        selector,
        needsSuccess: fields.ok === undefined,
      })),
    );
    const reached = new Set([start]);
    for (const state of reached) for (const { from, to } of transitions) if (from === state) reached.add(to);
    const reachable = [...reached];
    const refuseUnless = (state: string, choices: string[], path: string[], problem: string): void => {
      const message = `"${state}" ${problem}${suggest(state, choices)}`;
      if (!choices.includes(state)) context.addIssue({ code: "custom", path, message });
    };
    refuseUnless(start, Object.keys(byState), ["start"], "has no transitions");
    if (!Object.hasOwn(byState, start)) return z.NEVER;
    for (const state of Object.keys(byState))
      refuseUnless(state, reachable, ["transitions", state], "is never reached");
    for (const state of final ?? []) refuseUnless(state, reachable, ["final"], "is never reached");
    return { start, final, transitions, lane: unionOf(transitions.map(({ selector }) => selector.lane)) };
  });
}

export const states = defineForm({
  key: "states",
  defaultScope: "run",
  shape: (kit) => ({ states: machineSchema(kit) }),
  compile: ({ states: machine }, kit) => ({
    basis: basisOfLookingBackAt(machine.transitions.map(({ selector }) => selector)),
    triggers: machine.lane,
    judgesEveryScope: machine.final !== undefined,
    start: (context) => new StatesChecker(machine, kit, context),
  }),
});

/** Steps that no transition picks are passed over. Once the state is unknown, so is every verdict. */
class StatesChecker implements Checker {
  readonly #machine: Machine;
  readonly #kit: Kit;
  readonly #context: CheckContext;
  readonly #lane: Lane;
  /** The state after each step of the lane. */
  readonly #states: (string | Unknown)[] = [];

  constructor(machine: Machine, kit: Kit, context: CheckContext) {
    this.#machine = machine;
    this.#kit = kit;
    this.#context = context;
    this.#lane = context.lane(machine.lane);
  }

  update(fromMs: number): void {
    const { steps } = this.#lane;
    this.#states.length = this.#lane.firstAffected(fromMs);
    for (const step of steps.slice(this.#states.length)) {
      const [next, outcome] = this.#move(this.#state, step);
      this.#states.push(next);
      if (!step.isEvidenceOnly) this.#context.report(step, outcome);
    }
  }

  conclude(ending: Ending): void {
    const { final } = this.#machine;
    const state = this.#state;
    const applies = ending.steps.some((step) => step.happened && this.#kit.appliesTo?.(step) !== false);
    if (!final || !applies) {
      this.#context.reportOnce(undefined);
    } else if (state instanceof Unknown) {
      this.#context.reportOnce(state);
    } else if (final.includes(state)) {
      this.#context.reportOnce(ending.missingAfter(-Infinity));
    } else {
      const message = `Expected to end in state ${final.join(" or ")}, but the last state was ${state}.`;
      this.#context.reportOnce(ending.missingAfter(-Infinity) ?? { message });
    }
  }

  get #state(): string | Unknown {
    return this.#states.at(-1) ?? this.#machine.start;
  }

  #move(state: string | Unknown, step: Step): [string | Unknown, Outcome] {
    const { transitions } = this.#machine;
    let isPicked: Truth = false;
    for (const { from, to, selector, needsSuccess } of transitions) {
      const picks = selector.lane.accepts(step.kind, step.name) && selector.matches(step);
      if (picks === false) continue;
      if (state instanceof Unknown) return [state, state];
      if (from === state) {
        const moves = both(picks, needsSuccess ? step.ok : true);
        const next = moves === false || to === state ? state : moves === true ? to : moves;
        return [next, picks === true ? undefined : picks];
      }
      if (isPicked !== true) isPicked = picks;
    }
    if (isPicked !== true) return [state, isPicked || undefined];
    const allowed = transitions
      .filter(({ from }) => from === state)
      .map(({ selector }) => selector.describe());
    const expected = allowed.length > 0 ? allowed.join(" or ") : "no further step";
    return [state, { message: `Expected ${expected} in state ${String(state)}, not ${describeStep(step)}.` }];
  }
}
