// Cases that the property tests shrank to, each written out on its own.
import { compileRules, type Finding } from "@railspan/core";
import { says, type TestSpan, TraceBuilder } from "@railspan/testing";
import { describe, expect, it } from "vitest";
import { standingAfter } from "./audit.ts";
import { type Heard, stream } from "./delivery.ts";

type Timed = readonly [atMs: number, ...spans: TestSpan[]];

function hear(rule: string, ...batches: Timed[]): Heard[] {
  const rules = compileRules([{ name: "rules.yaml", text: `rules: [{ id: rule, kind: path, ${rule} }]` }]);
  return stream(
    rules,
    batches.map(([atMs, ...spans]) => ({ atMs, spans })),
  );
}

const brief = ({ verdict, spanId }: Finding): string[] => [verdict, spanId];
const standing = (events: Heard[]): string[][] => standingAfter(events).findings.map(brief);
const judge = (rule: string, ...spans: TestSpan[]): string[][] => standing(hear(rule, [0, ...spans]));
const changes = (events: Heard[]): string[] =>
  events.flatMap((event) => (event.type === "finding" ? event.change : []));

const conversation = "chat";
const REMOTE_PARENT = 0x301;

describe("missing evidence", () => {
  it("does not pass the final state of a run that never ended", () => {
    const call = new TraceBuilder().tool("a", {});
    const rule = "states: { start: new, final: [new], transitions: { new: { tool: a, to: new } } }";
    expect(judge(rule, call)).toEqual([["unknown", call.spanId]]);
  });

  it("passes not_from without arguments when there is no source", () => {
    const t = new TraceBuilder();
    expect(judge("each: { tool: send }, not_from: { tool: fetch }", t.tool("send"), t.root())).toEqual([]);
  });

  it("sees no loop when the calls around one without arguments differ", () => {
    const t = new TraceBuilder();
    const spans = [t.tool("a", { n: 1 }), t.tool("a"), t.tool("a", { n: 2 }), t.root()];
    expect(judge("loop: { repeats: 3 }", ...spans)).toEqual([]);
  });

  it("cannot time a replayed step, whatever lies between", () => {
    const t = new TraceBuilder();
    const input = [
      says.user("Hi"),
      says.calls(["1", "look", {}]),
      says.result("1", "x"),
      says.assistant("Hm"),
    ];
    const before = [t.llm({ input }), t.tool("look", { again: true }, { callId: "2" })];
    const pay = t.tool("pay", {}, { at: 60_000 });
    const rule = "each: { tool: pay }, requires: { tool: look }, within: 5s";
    expect(judge(rule, ...before, pay, t.root())).toEqual([["unknown", pay.spanId]]);
  });
});

describe("rounding", () => {
  it("finds a follower whose start was rounded down to before a brief call", () => {
    const t = new TraceBuilder();
    const spans = [t.tool("pay", {}, { at: 10.25, until: 10.5 }), t.tool("receipt", {}, { at: 10 })];
    expect(judge("each: { tool: pay }, followed_by: { tool: receipt }", ...spans, t.root())).toEqual([]);
  });
});

describe("merging", () => {
  it("keeps a sub-agent's call ids apart from its caller's", () => {
    const t = new TraceBuilder();
    const ask = t.llm({ output: [says.calls(["0", "research", {}])] });
    const research = t.tool("research", {}, { id: "tool", callId: "0", at: 20, until: 100 });
    const inner = [
      t.llm({ parent: "tool", at: 30, output: [says.calls(["0", "read", {}])] }),
      t.llm({ parent: "tool", at: 50, input: [says.result("0", "inner")] }),
    ];
    const answer = t.llm({ at: 110, input: [says.result("0", "outer")] });
    const rule = `each: { tool: research }, assert: 'result == "outer"'`;
    expect(judge(rule, ask, research, ...inner, answer, t.root())).toEqual([]);
  });

  it("does not take this run's opening words for the same words in its history", () => {
    const t = new TraceBuilder();
    const past = [
      says.user("Go"),
      says.calls(["1", "pay", {}]),
      says.result("1", "x"),
      says.assistant("Done"),
    ];
    const spans = [t.llm({ input: [...past, says.user("Go")] }), t.tool("pay", {}, { callId: "2" })];
    const root = t.root({ input: [says.user("Go")] });
    expect(judge("scope: run, each: { tool: pay }, at_most: 1", ...spans, root)).toEqual([]);
  });

  it.each([
    ["other arguments", 2],
    ["the same arguments", 1],
  ])("places a lost call that reuses an id, with %s", (_, n) => {
    const t = new TraceBuilder();
    const spans = [t.tool("pay", { n: 1 }, { callId: "0" }), t.tool("close", {}, { callId: "1" })];
    const input = [
      says.calls(["0", "pay", { n: 1 }]),
      says.result("0", "x"),
      says.calls(["1", "close", {}]),
      says.result("1", "x"),
      says.calls(["0", "pay", { n }]),
      says.result("0", "x"),
    ];
    expect(judge("each: { tool: pay }, at_most: 1", ...spans, t.llm({ input }), t.root())).toEqual([]);
  });
});

describe("order", () => {
  it("puts a lost call after the call without a span that came before it", () => {
    const t = new TraceBuilder();
    const paid = [says.calls(["1", "pay", {}]), says.result("1", "x")];
    const ask = t.llm({ output: paid.slice(0, 1) });
    const next = t.llm({ input: paid });
    const last = t.llm({ input: [...paid, says.calls(["2", "look", {}]), says.result("2", "x")] });
    const rule = "each: { tool: pay }, requires: { tool: look }";
    expect(judge(rule, ask, next, last, t.root())).toEqual([["fail", ask.spanId]]);
  });
});

describe("late spans", () => {
  it("retracts a conversation's finding when its run joins another", () => {
    const [first, second] = [new TraceBuilder("first"), new TraceBuilder("second", 1000)];
    const call = second.tool("a", {});
    const events = hear(
      "scope: conversation, budget: { tool_calls: 0 }",
      [0, first.root({ conversation }), call],
      [700_000, second.root({ conversation })],
    );
    expect(changes(events)).toEqual(["raised", "retracted", "raised"]);
    expect(standing(events)).toEqual([["fail", call.spanId]]);
  });

  it("revises a finding that had moved before its conversation was put away", () => {
    const t = new TraceBuilder();
    const calls = [t.tool("a", {}), t.tool("a", {}), t.tool("a", {})] as const;
    const events = hear(
      "budget: { tool_calls: 1 }",
      [0, calls[1], calls[2]],
      [10, calls[0], t.root()],
      [20, t.span("cleanup")],
    );
    expect(standing(events)).toEqual([["fail", calls[1].spanId]]);
  });

  it("gives a new finding another id than one that has moved on from the same place", () => {
    const t = new TraceBuilder();
    const ask = t.llm({ output: [says.calls(["0", "pay", {}])] });
    const askAgain = t.llm({ input: [says.result("0", "x")], output: [says.calls(["0", "pay", {}])] });
    const pay = t.tool("pay", {}, { callId: "0" });
    const events = hear("forbid: { tool: pay }", [0, ask, t.root()], [10_000, pay], [20_000, askAgain]);
    expect(standing(events)).toHaveLength(2);
  });

  it("loses no finding when one batch brings back two conversations", () => {
    const traces = [new TraceBuilder("first"), new TraceBuilder("second")];
    const events = hear(
      "budget: { llm_calls: 0 }",
      [
        0,
        ...traces.flatMap((t) => [
          t.tool("a", {}),
          t.agent("research", { id: "sub", until: 50, tokens: [1, 1] }),
        ]),
      ],
      [1, ...traces.flatMap((t) => [t.llm({ parent: "sub", at: 30, tokens: [1, 1] }), t.root()])],
      [2, ...traces.map((t) => t.span("cleanup"))],
    );
    expect(standing(events)).toHaveLength(2);
  });

  it("keeps a trace that had no steps at first", () => {
    const [first, second] = [new TraceBuilder("first"), new TraceBuilder("second", 1000)];
    const server = second.span("POST /chat", {}, { id: "root", parent: null, conversation });
    const events = hear(
      "scope: run, each: { tool: pay }, at_most: 1",
      [0, server],
      [10, first.root({ conversation }), second.tool("pay", {})],
      [20, second.llm()],
      [120_000, second.tool("pay", {})],
    );
    expect(standing(events)).toHaveLength(1);
  });
});

describe("ordinary export", () => {
  it("waits for the caller's span of a call served by another process", () => {
    const t = new TraceBuilder();
    const caller = t.tool("pay", {}, { id: "caller", at: 10, until: 100 });
    const close = t.tool("close", {}, { at: 12 });
    const served = t.tool("pay", {}, { parent: "caller", at: 15, until: 95, flags: REMOTE_PARENT });
    const rule = "each: { tool: pay }, not_after: { tool: close }";
    expect(changes(hear(rule, [50, close], [100, served], [5000, caller, t.root()]))).toEqual([]);
  });

  it("waits before judging arguments that were only guessed at", () => {
    const t = new TraceBuilder();
    const ask = t.llm({ output: [says.calls(["1", "pay", { n: 99 }], ["2", "pay", { n: 1 }])] });
    const first = t.tool("pay", undefined, { callId: "1" });
    const second = t.tool("pay");
    const events = hear(
      "forbid: { tool: pay, where: args.n > 50 }",
      [0, ask, second],
      [4000, first, t.root()],
    );
    expect(changes(events)).toEqual(["raised"]);
  });

  it("does not doubt a missed deadline over calls asked for after it", () => {
    const [first, second] = [new TraceBuilder("first"), new TraceBuilder("second", 60_000)];
    const ask = second.llm({
      conversation,
      attributes: { "gen_ai.response.finish_reasons": ["tool_calls"] },
    });
    const events = hear(
      "each: { tool: pay }, followed_by: { tool: receipt }, within: 5s",
      [100, first.tool("pay", {}), first.root({ conversation })],
      [61_000, ask, first.tool("receipt", {}, { at: 1 })],
      [62_000, second.tool("look", {}), second.root({ conversation })],
    );
    expect(changes(events)).toEqual(["raised"]);
  });

  it("does not take a running sub-agent's history for the user's", () => {
    const t = new TraceBuilder();
    const ask = t.llm({
      input: [says.user("Hi")],
      output: [says.calls(["1", "pay", { to: "A-1" }], ["2", "ask", {}])],
    });
    const pay = t.tool("pay", { to: "A-1" }, { callId: "1", result: "x" });
    const prompt = says.user("Check A-1");
    const first = t.llm({ parent: "tool", input: [prompt], output: [says.assistant("Hm")] });
    const second = t.llm({ parent: "tool", at: 9000, input: [prompt, says.assistant("Hm")] });
    const tool = t.tool("ask", {}, { id: "tool", callId: "2", at: 27, until: 9100 });
    const named = { ...ask, attributes: { ...ask.attributes, "gen_ai.conversation.id": conversation } };
    const rule = "each: { tool: pay }, grounded: [args.to]";
    expect(changes(hear(rule, [50, named, pay, first], [9010, second], [9200, tool, t.root()]))).toEqual([
      "raised",
    ]);
  });
});
