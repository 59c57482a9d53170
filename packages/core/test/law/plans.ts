// The choices that make a scenario. The first of each list is the plainest, which shrinking aims for.
import fc from "fast-check";

type ValueOf<A> = A extends fc.Arbitrary<infer T> ? T : never;

const oneOf = <const T extends unknown[]>(...values: T): fc.Arbitrary<T[number]> =>
  fc.constantFrom(...values);
const rarely = oneOf(false, false, false, false, true);
const record = <T>(model: { [K in keyof T]: fc.Arbitrary<T[K]> }): fc.Arbitrary<T> =>
  fc.record(model, { noNullPrototype: true });

const order = oneOf("A-1", "A-1", "A-12");
const tokens = fc.constantFrom<(number | undefined)[]>(100, 100, 100, 400, 400, 900, undefined);
const tookMs = fc.constantFrom<number[]>(3, 3, 40, 900, 8000);

const plainCall = {
  tool: oneOf(
    "issue_refund",
    "issue_refund",
    "issue_refund",
    "lookup_order",
    "lookup_order",
    "send_receipt",
    "verify_identity",
    "fetch_page",
    "send_email",
  ),
  order,
  amount: oneOf(20, 20, 45, 70),
  fails: rarely,
  tookMs,
  args: oneOf("whole", "whole", "whole", "whole", "whole", "absent", "cut"),
  hidesResult: rarely,
  shownBy: oneOf("span", "span", "span", "two spans", "three spans", "messages"),
};

const subAgent = record({
  tokens,
  hasTotals: fc.boolean(),
  calls: fc.array(record(plainCall), { maxLength: 2 }),
});

const call = record({
  ...plainCall,
  subAgent: fc.oneof({ arbitrary: fc.constant(undefined), weight: 9 }, { arbitrary: subAgent, weight: 1 }),
});

/** One model call and the tool calls it asks for. */
const turn = record({
  tokens,
  tookMs,
  isRetried: rarely,
  isWrapped: rarely,
  calls: fc.array(call, { minLength: 1, maxLength: 3 }),
  pace: oneOf("in turn", "at once", "staggered"),
  approves: oneOf(undefined, undefined, "A-1", "A-12"),
});

const run = record({
  afterMs: oneOf(50, 20_000, 200_000),
  userSays: oneOf("Hello.", "Refund A-1, please.", "It is A-12. Write to help@shop.example"),
  turns: fc.array(turn, { maxLength: 4 }),
  reply: oneOf("It is done.", "Sorry."),
  tokens,
  hidesUsage: rarely,
  root: oneOf("agent", "agent", "server", "agent of a remote caller", "missing"),
  rootHasTotals: fc.boolean(),
  rootHasInput: rarely,
  rootHasEvents: fc.boolean(),
  fails: rarely,
  outcome: fc.option(record({ success: fc.boolean(), afterMs: oneOf(5, 30_000, 90_000) }), {
    nil: undefined,
    freq: 3,
  }),
});

export const conversationPlan = record({
  idOn: oneOf("every span", "root", "none"),
  messages: oneOf("none", "user spans", "latest", "history"),
  roundsStarts: fc.boolean(),
  /** The time from one step's end to the next one's start. */
  gapMs: oneOf(10, 0.25),
  reusesCallIds: fc.boolean(),
  runs: fc.array(run, { minLength: 1, maxLength: 3 }),
});

export type ConversationPlan = ValueOf<typeof conversationPlan>;
export type RunPlan = ValueOf<typeof run>;
export type TurnPlan = ValueOf<typeof turn>;
export type SubAgentPlan = ValueOf<typeof subAgent>;
export type CallPlan = Omit<ValueOf<typeof call>, "subAgent"> & { subAgent?: SubAgentPlan | undefined };
