// Each rule twice: as YAML for the engine, and as plain functions for the reference.
import { compileRules, type RuleSet } from "@railspan/core";
import { type Fact, HIDDEN, type Hidden, type RunFacts } from "./facts.ts";
import * as form from "./reference.ts";
import { all, holds, type Judge, type Related, type Selector, type Truth } from "./reference.ts";

export interface LawRule {
  readonly id: string;
  readonly kind: "path" | "efficiency";
  readonly scope: "run" | "conversation";
  readonly yaml: string;
  readonly judge: Judge;
}

const tool = (name: string) => (step: Fact) => step.kind === "tool" && step.name === name;
const done = (name: string) => (step: Fact) => tool(name)(step) && step.ok;
const refund = tool("issue_refund");
const failedRefund: Selector = (step) => refund(step) && !step.ok;
const approval: Selector = ({ kind, name }) => kind === "event" && name === "approval";
const amount = ({ args }: Fact): number | Hidden => (args === HIDDEN ? HIDDEN : Number(args.amount));
const total = ({ result }: Fact): number | Hidden => (result === HIDDEN ? HIDDEN : Number(result.total));
const large: Selector = (step) => refund(step) && holds(amount(step), (value) => value > 40);
const sameOrder: Related = (a, b) => holds(a.args, (x) => holds(b.args, (y) => x.order_id === y.order_id));
const ofOrder =
  (picks: Selector): Related =>
  (step, trigger) =>
    all(picks(step), sameOrder(step, trigger));
/** A model call that failed before it used a token is not counted. */
const count =
  (...kinds: Fact["kind"][]) =>
  ({ kind, ok, usage }: Fact) =>
    Number(kinds.includes(kind) && (kind !== "llm" || ok || usage !== undefined));
const tokens = form.usage((input, output) => input + output);

const REFUND = "each: { tool: issue_refund }";
const PAID = "each: { tool: issue_refund, ok: true }";
const LOOKUP = "{ tool: lookup_order, same: [args.order_id] }";
const RECEIPT = "{ tool: send_receipt, same: [args.order_id] }";
const PRICES = "prices: { acme: { input: 1000, output: 20000 } }";

const MOVES = `transitions: {
  new: [{ tool: verify_identity, to: verified }, { tool: lookup_order, to: verified }],
  verified: [{ tool: lookup_order, to: verified }, { tool: issue_refund, to: refunded }],
  refunded: [{ tool: send_receipt, to: verified }] }`;
const transitions = {
  new: { verify_identity: "verified", lookup_order: "verified" },
  verified: { lookup_order: "verified", issue_refund: "refunded" },
  refunded: { send_receipt: "verified" },
};

function reportedWithin({ steps }: RunFacts, withinMs: number): Truth {
  const report = steps.find(({ name }) => name === "railspan.outcome");
  if (!report || report.startMs - steps[0]!.endMs > withinMs) return undefined;
  return holds(report.args, ({ success }) => success === true);
}

type Entry = readonly [yaml: string, judge: Judge];

const IN_BOTH_SCOPES: Record<string, Entry> = {
  "assert-with": [
    `${REFUND}, with: { order: ${LOOKUP} }, assert: args.amount <= order.result.total`,
    form.assertWith(refund, ofOrder(done("lookup_order")), (order, step) =>
      holds(amount(step), (paid) => holds(total(order), (due) => paid <= due)),
    ),
  ],
  requires: [
    `${REFUND}, requires: { tool: verify_identity }`,
    form.requires(refund, done("verify_identity")),
  ],
  "requires-same": [`${REFUND}, requires: ${LOOKUP}`, form.requires(refund, ofOrder(done("lookup_order")))],
  "requires-within": [
    `${REFUND}, requires: { tool: lookup_order }, within: 5s`,
    form.requires(refund, done("lookup_order"), 5000),
  ],
  "requires-event": [
    "each: { tool: issue_refund, where: args.amount > 40 }, requires: { event: approval, same: [args.order_id] }, within: 15s",
    form.requires(large, ofOrder(approval), 15_000),
  ],
  "not-after": [`${REFUND}, not_after: ${RECEIPT}`, form.notAfter(refund, ofOrder(tool("send_receipt")))],
  "not-after-unless": [
    `${REFUND}, not_after: { tool: issue_refund, ok: false }, unless: ${LOOKUP}`,
    form.notAfter(refund, failedRefund, ofOrder(done("lookup_order"))),
  ],
  "followed-by": [
    `${PAID}, followed_by: ${RECEIPT}`,
    form.followedBy(done("issue_refund"), ofOrder(done("send_receipt"))),
  ],
  "followed-by-within": [
    `${PAID}, followed_by: { tool: send_receipt }, within: 5s`,
    form.followedBy(done("issue_refund"), done("send_receipt"), 5000),
  ],
  "at-most": [`${REFUND}, at_most: 2`, form.atMost(refund, { limit: 2 })],
  "at-most-per": [
    `${PAID}, at_most: 1, per: [args.order_id]`,
    form.atMost(done("issue_refund"), { limit: 1, sameGroup: sameOrder }),
  ],
  "at-most-sum": [`${REFUND}, at_most: 80, sum: args.amount`, form.atMost(refund, { limit: 80, amount })],
  "at-most-with": [
    `${PAID}, with: { order: ${LOOKUP} }, at_most: order.result.total, sum: args.amount, per: [args.order_id]`,
    form.atMost(done("issue_refund"), {
      limit: { with: ofOrder(done("lookup_order")), read: total },
      sameGroup: sameOrder,
      amount,
    }),
  ],
  grounded: [`${REFUND}, grounded: [args.order_id]`, form.grounded(refund, "order_id")],
  "not-from": [
    'each: { tool: send_email }, not_from: { tool: "fetch_*" }, values: [args.to]',
    form.notFrom(tool("send_email"), tool("fetch_page"), "to"),
  ],
  loop: ["loop: { repeats: 2, except: [fetch_page] }", form.loop(2, ["fetch_page"])],
  "tool-calls": ["budget: { tool_calls: 4 }", form.budget(count("tool"), 4)],
  tokens: ["budget: { tokens: 1200 }", form.budget(tokens, 1200)],
  states: [`states: { start: new, ${MOVES} }`, form.states({ start: "new", transitions })],
  "states-final": [
    `states: { start: new, final: [new, verified], ${MOVES} }`,
    form.states({ start: "new", final: ["new", "verified"], transitions }),
  ],
};

const IN_A_RUN: Record<string, Entry> = {
  forbid: ["forbid: { tool: issue_refund, where: args.amount > 40 }", form.forbid(large)],
  "forbid-for": [
    "for: { agent: researcher }, forbid: { tool: issue_refund }",
    (scope) =>
      form.forbid((step) => {
        const isUnder = step.agent?.name === "researcher" || (scope.runs[0]!.hasEnded ? false : undefined);
        return all(refund(step), isUnder);
      })(scope),
  ],
  assert: [
    `${REFUND}, assert: args.amount < 50`,
    form.assert(refund, (step) => holds(amount(step), (value) => value < 50)),
  ],
  "loop-of-three": ["loop: { repeats: 3 }", form.loop(3)],
  "llm-calls": ["budget: { llm_calls: 3 }", form.budget(count("llm"), 3)],
  steps: ["budget: { steps: 7 }", form.budget(count("tool", "llm"), 7)],
  cost: [
    "budget: { cost_usd: 1.55 }",
    form.budget(
      form.usage((input, output) => input / 1000 + output / 50),
      1.55,
    ),
  ],
  duration: ["budget: { duration: 7s }", form.duration(7000)],
  outcome: [
    `outcome: 'run.end_reason == "completed" && run.final_text.contains("done")'`,
    form.outcome((run) =>
      all(
        !run.endedInError,
        holds(run.finalText, (text) => text.includes("done")),
      ),
    ),
  ],
  "outcome-within": [
    "outcome: run.outcomes.task.success, within: 1m",
    form.outcome((run) => reportedWithin(run, 60_000)),
  ],
};

function inScope(scope: LawRule["scope"], entries: Record<string, Entry>): LawRule[] {
  return Object.entries(entries).map(([name, [yaml, judge]]) => ({
    id: `${name}.${scope}`,
    kind: name === "steps" ? "efficiency" : "path",
    scope,
    yaml,
    judge,
  }));
}

export const RULES: readonly LawRule[] = [
  ...inScope("run", { ...IN_A_RUN, ...IN_BOTH_SCOPES }),
  ...inScope("conversation", IN_BOTH_SCOPES),
];

const compiled = new Map<string, RuleSet>();

export function compile(rules: readonly LawRule[]): RuleSet {
  const lines = rules.map(
    ({ id, kind, scope, yaml }) =>
      ` - { id: ${id}, kind: ${kind}, scope: ${scope}, ${yaml.replaceAll("\n", "")} }`,
  );
  const text = [PRICES, "rules:", ...lines].join("\n");
  if (!compiled.has(text)) compiled.set(text, compileRules([{ name: "law.yaml", text }]));
  return compiled.get(text)!;
}
