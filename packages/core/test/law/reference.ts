// The rule forms as docs/rules.md words them, over a scenario's facts. It shares no code with the
// engine and has no indexes, no state and no clock: every answer is a search of the whole scope.
import { type Fact, type Fields, HIDDEN, type Hidden, type RunFacts } from "./facts.ts";

/** Undefined where the evidence is missing. */
export type Truth = boolean | undefined;

export const all = (...truths: Truth[]): Truth =>
  truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;
export const not = (truth: Truth): Truth => (truth === undefined ? undefined : !truth);
export const any = (...truths: Truth[]): Truth => not(all(...truths.map(not)));

export function holds<T>(value: T | Hidden, test: (value: T) => Truth): Truth {
  return value === HIDDEN ? undefined : test(value);
}

export interface Scope {
  readonly runs: readonly RunFacts[];
  /** In order, with replayed steps among them. */
  readonly steps: readonly Fact[];
}

export interface Judgement {
  readonly passes: Truth;
  readonly run: string;
  /** Undefined where no one step is at fault. */
  readonly step?: Fact | undefined;
}

export type Judge = (scope: Scope) => Judgement[];
export type Selector = (step: Fact) => Truth;
export type Related = (step: Fact, trigger: Fact) => Truth;

export function scopesOf(runs: readonly RunFacts[], kind: "run" | "conversation"): Scope[] {
  if (kind === "run") return runs.map((run) => ({ runs: [run], steps: run.steps.toSorted(inOrder) }));
  const keyOf = (run: RunFacts): string => run.conversationId ?? run.id;
  return [...new Set(runs.map(keyOf))].map((key) => {
    const members = runs.filter((run) => keyOf(run) === key);
    const steps: Fact[] = [];
    const seen = new Set<Fact>();
    for (const run of members) {
      const own = run.steps.toSorted(inOrder);
      const atMs = own[0]!.startMs - 2;
      for (const past of run.history.filter((step) => !seen.has(step)))
        steps.push({ ...past, isReplayed: true, startMs: atMs, endMs: atMs, request: undefined });
      steps.push(...own);
      for (const step of [...run.history, ...own]) seen.add(step);
    }
    return { runs: members, steps };
  });
}

const RANK = { agent: 0, user: 1, llm: 2, event: 3, tool: 3 };

function inOrder(a: Fact, b: Fact): number {
  return (
    a.startMs - b.startMs ||
    // Of two steps that start together, the one that was asked for first goes first.
    (a.request?.atMs ?? a.startMs) - (b.request?.atMs ?? b.startMs) ||
    RANK[a.kind] - RANK[b.kind] ||
    (a.request?.position ?? 0) - (b.request?.position ?? 0) ||
    (a.spanIds[0]! < b.spanIds[0]! ? -1 : 1)
  );
}

function finishedBefore(a: Fact, b: Fact): boolean {
  const ended = Number.isInteger(b.startMs) ? a.endMs < b.startMs + 1 : a.endMs <= b.startMs;
  return a !== b && ended && !(a.request && a.request.by === b.request?.by);
}

const finished = ({ steps }: Scope, step: Fact): Fact[] =>
  steps.filter((other) => finishedBefore(other, step));
const real = ({ steps }: Scope): Fact[] => steps.filter((step) => !step.isReplayed);

function each(picks: Selector, passes: (step: Fact, scope: Scope) => Truth): Judge {
  return (scope) =>
    real(scope)
      .filter((step) => picks(step) !== false)
      .map((step) => ({ step, run: step.run, passes: any(not(picks(step)), passes(step, scope)) }));
}

/** Fails at the first step that surely breaks the rule; else is unknown if one may. */
function once(steps: readonly Fact[], breaks: (step: Fact, index: number) => Truth): Judgement[] {
  const truths = steps.map(breaks);
  const step = steps[truths.indexOf(true)];
  if (step) return [{ passes: false, run: step.run, step }];
  const doubtful = steps[truths.indexOf(undefined)];
  return doubtful ? [{ passes: undefined, run: doubtful.run }] : [];
}

export const forbid = (picks: Selector): Judge => each(picks, () => false);

export const assert = (picks: Selector, test: Selector): Judge => each(picks, test);

function bind(scope: Scope, trigger: Fact, related: Related): Fact | Hidden {
  const latest = finished(scope, trigger).findLast((step) => related(step, trigger) !== false);
  return latest && related(latest, trigger) ? latest : HIDDEN;
}

export function assertWith(picks: Selector, related: Related, test: Related): Judge {
  return each(picks, (step, scope) => holds(bind(scope, step, related), (bound) => test(bound, step)));
}

function isWithin(earlier: Fact, later: Fact, withinMs: number | undefined): Truth {
  if (withinMs === undefined) return true;
  return earlier.isReplayed || later.isReplayed ? undefined : later.startMs - earlier.endMs <= withinMs;
}

export function requires(picks: Selector, related: Related, withinMs?: number): Judge {
  return each(picks, (step, scope) =>
    any(...finished(scope, step).map((other) => all(related(other, step), isWithin(other, step, withinMs)))),
  );
}

export function notAfter(picks: Selector, related: Related, unless: Related = () => false): Judge {
  return each(picks, (step, { steps }) => {
    const earlier = steps.slice(0, steps.indexOf(step));
    const isLifted = (index: number): Truth =>
      any(...earlier.slice(index + 1).map((other) => all(unless(other, step), finishedBefore(other, step))));
    return all(...earlier.map((other, index) => any(not(related(other, step)), isLifted(index))));
  });
}

export function followedBy(picks: Selector, related: Related, withinMs?: number): Judge {
  return each(picks, (step, { runs, steps }) => {
    const later = steps.filter((other) => finishedBefore(step, other));
    const open = runs.slice(runs.findIndex(({ id }) => id === step.run)).filter((run) => !run.hasEnded);
    // A deadline needs no end: it fires when it passes.
    const mayBeUnseen = open.length > 0 && withinMs === undefined;
    return any(
      ...later.map((other) => all(related(other, step), isWithin(step, other, withinMs))),
      mayBeUnseen ? undefined : false,
    );
  });
}

export interface Cap {
  readonly limit: number | { readonly with: Related; readonly read: (bound: Fact) => number | Hidden };
  readonly sameGroup?: Related;
  readonly amount?: (step: Fact) => number | Hidden;
}

export function atMost(picks: Selector, { limit, sameGroup = () => true, amount = () => 1 }: Cap): Judge {
  const limitFor = (step: Fact, scope: Scope): number | Hidden => {
    if (typeof limit === "number") return limit;
    const bound = bind(scope, step, limit.with);
    return bound === HIDDEN ? HIDDEN : limit.read(bound);
  };
  return each(picks, (step, scope) => {
    let [least, most] = [0, 0];
    for (const other of scope.steps.slice(0, scope.steps.indexOf(step) + 1)) {
      const counts = other === step || all(picks(other), sameGroup(other, step));
      if (counts === false) continue;
      const size = amount(other);
      if (counts && size !== HIDDEN) least += size;
      most += size === HIDDEN ? Infinity : size;
    }
    return holds(limitFor(step, scope), (cap) => (least > cap ? false : most > cap ? undefined : true));
  });
}

/** The generated texts keep their words apart with spaces, commas and full stops. */
function mentions({ result }: Fact, value: Fields[string] | Hidden): Truth {
  if (result === HIDDEN) return undefined;
  const words = Object.values(result).flatMap((field) => String(field).split(/[,.]? /));
  return words.length > 0 && holds(value, (word) => words.includes(String(word)));
}

export function grounded(picks: Selector, key: string): Judge {
  return each(picks, (step, scope) => {
    const sources = finished(scope, step).filter(
      ({ kind, ok }) => kind === "user" || (kind === "tool" && ok),
    );
    return holds(step.args, (args) => any(...sources.map((source) => mentions(source, args[key]!))));
  });
}

export function notFrom(picks: Selector, related: Selector, key: string): Judge {
  return each(picks, (step, scope) => {
    const value = step.args === HIDDEN ? HIDDEN : step.args[key]!;
    const isIn = (sources: Selector): Truth =>
      any(...finished(scope, step).map((other) => all(sources(other), mentions(other, value))));
    const isPlanted = step.args === HIDDEN ? finished(scope, step).some(related) && undefined : isIn(related);
    return any(
      not(isPlanted),
      isIn(({ kind }) => kind === "user"),
    );
  });
}

export function loop(repeats: number, except: readonly string[] = []): Judge {
  const isSame = (a: Fact, b: Fact): Truth =>
    a.name === b.name &&
    holds(a.args, (first) => holds(b.args, (second) => JSON.stringify(first) === JSON.stringify(second)));
  return (scope) => {
    const calls = real(scope).filter(({ kind, name }) => kind === "tool" && !except.includes(name));
    return once(calls, (_, index) =>
      any(
        ...[1, 2, 3, 4, 5].map((length) => {
          const from = index + 1 - length * repeats;
          const stretch = calls.slice(from, index + 1);
          const inStep = stretch.flatMap((a, i) =>
            stretch.filter((_b, j) => j > i && (j - i) % length === 0).map((b) => isSame(a, b)),
          );
          return from >= 0 && all(...inStep);
        }),
      ),
    );
  };
}

export type Measure = (step: Fact, steps: readonly Fact[]) => number | Hidden;

export function budget(measure: Measure, limit: number): Judge {
  return (scope) => {
    const steps = real(scope);
    const sizes = steps.map((step) => measure(step, steps));
    return once(steps, (_, index) => {
      const spent = sizes
        .slice(0, index + 1)
        .reduce((sum: number, size) => sum + (size === HIDDEN ? 0 : size), 0);
      return spent > limit || (sizes[index] === HIDDEN ? undefined : false);
    });
  };
}

/** Each model call counts once, and an agent's totals only where no model call below it has any. */
export function usage(weigh: (input: number, output: number) => number): Measure {
  const above = (step: Fact): Fact[] => (step.agent ? [step.agent, ...above(step.agent)] : []);
  return (step, steps) => {
    const standsIn = (agent: Fact): boolean =>
      agent.usage !== undefined &&
      !steps.some((other) => other.kind === "llm" && other.usage && above(other).includes(agent));
    if (above(step).some(standsIn)) return 0;
    if (step.kind === "agent") return standsIn(step) ? weigh(...step.usage!) : 0;
    if (step.kind !== "llm") return 0;
    return step.usage ? weigh(...step.usage) : step.ok ? HIDDEN : 0;
  };
}

/** The agent's own span crosses the limit too, so any step may be the one pointed at. */
export function duration(limitMs: number): Judge {
  return (scope) => {
    const steps = real(scope).filter(
      ({ kind, result }) => kind !== "event" && (kind !== "user" || result !== HIDDEN),
    );
    const tookMs = Math.max(...steps.map(({ endMs }) => endMs)) - steps[0]!.startMs;
    return [{ passes: tookMs <= limitMs, run: steps[0]!.run }];
  };
}

export interface Machine {
  readonly start: string;
  readonly final?: readonly string[];
  /** From each state, the state that each tool leads to. */
  readonly transitions: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

export function states({ start, final, transitions }: Machine): Judge {
  const tools = Object.values(transitions).flatMap((moves) => Object.keys(moves));
  return ({ runs, steps }) => {
    const judgements: Judgement[] = [];
    let state = start;
    for (const step of steps.filter(({ kind, name }) => kind === "tool" && tools.includes(name))) {
      const next = transitions[state]?.[step.name];
      if (!step.isReplayed) judgements.push({ passes: next !== undefined, run: step.run, step });
      if (next !== undefined && step.ok) state = next;
    }
    const isWhole = runs.every(({ hasEnded }) => hasEnded);
    if (final) judgements.push({ passes: isWhole ? final.includes(state) : undefined, run: runs.at(-1)!.id });
    return judgements;
  };
}

export function outcome(test: (run: RunFacts) => Truth): Judge {
  return ({ runs }) => runs.map((run) => ({ passes: run.hasEnded ? test(run) : undefined, run: run.id }));
}
