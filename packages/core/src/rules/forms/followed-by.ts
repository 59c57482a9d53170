import type { Step } from "../../trajectory/step.ts";
import { durationSchema } from "../../values/duration.ts";
import { judgeIf } from "../each-checker.ts";
import { History, type Search } from "../history.ts";
import type { Lane } from "../lane.ts";
import type { CheckContext, Checker, Ending } from "../rule.ts";
import { describeStep, type Selector, withArticle } from "../selector.ts";
import { describeWithin, finishedWithin } from "../within.ts";
import { defineForm } from "./form.ts";

interface Spec {
  readonly each: Selector;
  readonly follower: Selector;
  readonly withinMs: number | undefined;
  readonly search: Search;
}

export const followedBy = defineForm({
  key: "followed_by",
  defaultScope: "conversation",
  shape: (kit) => ({
    each: kit.each(),
    followed_by: kit.related("success"),
    within: durationSchema.optional(),
  }),
  compile({ each, followed_by: follower, within: withinMs }) {
    const search: Search = {
      direction: "later",
      relates: (step, trigger) => finishedWithin(trigger, step, withinMs),
      reachMs: withinMs,
    };
    return {
      basis: "step",
      triggers: each.lane,
      related: [follower.lane],
      waitsMs: withinMs,
      start: (context) => new FollowedByChecker({ each, follower, withinMs, search }, context),
    };
  },
});

/** Without a deadline, nothing is judged until the scope ends. After that, a follower can only clear. */
class FollowedByChecker implements Checker {
  readonly #spec: Spec;
  readonly #context: CheckContext;
  readonly #triggers: Lane;
  readonly #followers: History;
  #unfollowed: Set<Step> | undefined;
  #ending: Ending | undefined;

  constructor(spec: Spec, context: CheckContext) {
    this.#spec = spec;
    this.#context = context;
    this.#triggers = context.lane(spec.each.lane);
    this.#followers = new History(spec.follower, context);
  }

  update(fromMs: number): void {
    const { withinMs } = this.#spec;
    this.#followers.rewind(fromMs);
    for (const step of this.#unfollowed ?? []) {
      if (step.endMs + (withinMs ?? Infinity) < fromMs) continue;
      if (this.#triggers.has(step)) this.#judge(step, withinMs);
      else this.#unfollowed?.delete(step);
    }
    if (withinMs === undefined) return;
    for (const step of this.#triggers.steps.slice(this.#triggers.firstAffected(fromMs)))
      this.#judge(step, withinMs);
  }

  conclude(ending: Ending): void {
    const { follower, withinMs } = this.#spec;
    this.#ending = ending;
    // An event can be reported for a run that is over, so its deadline stands.
    const waitMs = ending.mayResume || follower.kind === "event" ? withinMs : undefined;
    for (const step of this.#triggers.steps) this.#judge(step, waitMs);
  }

  #judge(trigger: Step, waitMs: number | undefined): void {
    if (trigger.isEvidenceOnly) return;
    const { each, follower, withinMs, search } = this.#spec;
    const outcome = judgeIf(each.matches(trigger), trigger, (step) => {
      const { sure, possible } = this.#followers.nearest(step, search);
      if (sure) return undefined;
      const missing = this.#ending?.missingAfter(step.startMs);
      // A deadline passes whether or not the run ever ends.
      const isExcused = withinMs === undefined || missing?.reason !== "run_never_ended";
      const doubt = possible?.doubt ?? this.#followers.gapAround(step) ?? (isExcused ? missing : undefined);
      const expectation = `Expected ${withArticle(follower.describe())} to follow ${describeStep(step)}`;
      return doubt ?? { message: `${expectation}${describeWithin(withinMs)}, but none did.` };
    });
    if (outcome) (this.#unfollowed ??= new Set()).add(trigger);
    else this.#unfollowed?.delete(trigger);
    this.#context.report(trigger, outcome, waitMs);
  }
}
