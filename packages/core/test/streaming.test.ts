import { says, TraceBuilder } from "@railspan/testing";
import { describe, expect, test } from "vitest";
import { Live, MINUTE, permutations, R, SECOND, SETTLE } from "./harness.ts";

const order = { order: "A-1" };

describe("early findings", () => {
  test("one forbidden tool span with no root alerts at once", () => {
    const span = new TraceBuilder().tool("export_table", {});
    const live = new Live("forbid: {tool: export_table}").send(span);
    expect(live.said).toEqual(["fail"]);
    expect(live.findings[0]).toMatchObject({
      traceId: span.traceId,
      spanId: span.spanId,
      tool: "export_table",
    });
  });

  test("three $0.40 model calls against a $1 budget alert on the third, with no root", () => {
    const trace = new TraceBuilder();
    const calls = [1, 2, 3].map(() => trace.llm({ model: "gpt-4o", tokens: [120_000, 10_000] }));
    const live = new Live("budget: {cost_usd: 1}");
    expect(live.send(calls[0]).send(calls[1]).wait(MINUTE).said).toEqual([]);
    expect(live.send(calls[2]).said).toEqual(["fail"]);
    expect(live.findings[0].spanId).toBe(calls[2].spanId);
  });

  test("a cycle with its keys in another order is one loop finding, and paging is none", () => {
    const looping = new TraceBuilder("looping");
    const live = new Live("loop: {repeats: 3}");
    for (let turn = 0; turn < 5; turn++) {
      live.send(looping.tool("a", turn % 2 ? { x: 1, y: 2 } : { y: 2, x: 1 }), looping.tool("b", {}));
      expect(live.said).toEqual(turn < 2 ? [] : ["fail"]);
    }
    const paging = new TraceBuilder("paging");
    for (let page = 0; page < 10; page++)
      live.send(paging.tool("list", { cursor: page }), paging.tool("b", {}));
    expect(live.send(looping.root(), paging.root()).wait(SETTLE).said).toEqual(["fail"]);
  });

  test("an order violation waits for settle, and no longer once the conversation id is known", () => {
    const live = new Live(R).send(new TraceBuilder().tool("refund", order, { conversation: "c" }));
    expect(live.wait(SETTLE - 1).said).toEqual([]);
    expect(live.wait(1).said).toEqual(["fail"]);
  });

  test("a conversation-wide rule waits for the root while the id may still come, a run-wide one does not", () => {
    const trace = new TraceBuilder();
    const refund = trace.tool("refund", order);
    expect(new Live(`${R}, scope: run`).send(refund).wait(SETTLE).said).toEqual(["fail"]);
    const live = new Live(R).send(refund).wait(5 * MINUTE);
    expect(live.said).toEqual([]);
    expect(live.send(trace.root()).said).toEqual(["fail"]);
  });

  test("an approval that travels as an event on the root is waited for", () => {
    const trace = new TraceBuilder();
    const live = new Live("each: {tool: refund}, requires: {event: approval, where: args.by == 'lead'}");
    live.send(trace.tool("refund", order, { conversation: "c" })).wait(MINUTE);
    live
      .send(trace.root({ events: [{ name: "approval", timeMs: 2, attributes: { by: "lead" } }] }))
      .wait(MINUTE);
    expect([live.said, live.runs]).toEqual([[], ["pass"]]);
  });

  test("a user message that travels on the root is waited for", () => {
    const trace = new TraceBuilder();
    const live = new Live("each: {tool: refund}, grounded: [args.order]");
    live.send(trace.tool("refund", order, { conversation: "c" })).wait(MINUTE);
    live.send(trace.root({ input: [says.user("Refund A-1")] })).wait(MINUTE);
    expect([live.said, live.runs]).toEqual([[], ["pass"]]);
  });

  test("a request that waits for approval is not judged before it runs", () => {
    const trace = new TraceBuilder();
    const live = new Live("each: {tool: refund}, requires: {tool: approve}");
    live
      .send(trace.llm({ output: [says.calls(["1", "refund", order])], conversation: "c" }))
      .wait(5 * MINUTE);
    live
      .send(trace.tool("approve", {}), trace.tool("refund", order, { callId: "1" }), trace.root())
      .wait(MINUTE);
    expect([live.said, live.runs]).toEqual([[], ["pass"]]);
  });

  test("a followed_by deadline fires when it passes, in a run that goes on", () => {
    const trace = new TraceBuilder();
    const live = new Live("each: {tool: refund}, followed_by: {tool: receipt}, within: 30s").send(
      trace.tool("refund", order),
    );
    expect(live.wait(30 * SECOND).said).toEqual([]);
    expect(live.wait(SETTLE).said).toEqual(["fail"]);
    expect(live.send(trace.tool("receipt", {}, { at: 40 * SECOND }), trace.root()).wait(MINUTE).said).toEqual(
      ["fail"],
    );
  });

  test("an outcome reported within the wait decides the run, and its absence does after it", () => {
    const rule = `outcome: '"settled" in run.outcomes && run.outcomes.settled.success', within: 1h`;
    const trace = new TraceBuilder();
    const spans = [trace.tool("refund", order), trace.root()];
    const reported = new Live(rule).send(...spans).wait(50 * MINUTE);
    reported
      .send(trace.event("railspan.outcome", { name: "settled", success: true }, { at: 50 * MINUTE }))
      .wait(120 * MINUTE);
    expect([reported.said, reported.runs]).toEqual([[], ["pass"]]);

    const silent = new Live(rule).send(...spans).wait(59 * MINUTE);
    expect([silent.said, silent.runs]).toEqual([[], []]);
    expect([silent.wait(2 * MINUTE).said, silent.runs]).toEqual([["fail"], ["fail"]]);
  });
});

describe("late, lost and repeated spans", () => {
  test("one refund span posted twice is one call", () => {
    const trace = new TraceBuilder();
    const refund = trace.tool("refund", order);
    const live = new Live("each: {tool: refund}, at_most: 1")
      .send(refund)
      .send(refund, refund, trace.root())
      .wait(SETTLE);
    live.send(refund).wait(SETTLE);
    expect([live.said, live.runs, live.summaries[0].totals.toolCalls]).toEqual([[], ["pass"], 1]);
  });

  const trace = new TraceBuilder();
  const spans = {
    lookup: trace.tool("lookup", order),
    refund: trace.tool("refund", order),
    root: trace.root(),
  };

  test.each(permutations(Object.keys(spans)))("%s, %s, %s in quick succession raise nothing", (...names) => {
    const live = new Live(R);
    for (const name of names) live.send(spans[name]).wait(SECOND);
    expect([live.wait(SETTLE).said, live.runs]).toEqual([[], ["pass"]]);
  });

  test.each(permutations(Object.keys(spans)))(
    "%s, %s, %s, each after settle, leave nothing standing",
    (...names) => {
      const live = new Live(R);
      for (const name of names) live.send(spans[name]).wait(2 * SETTLE);
      const lookupIsLast = names[2] === "lookup";
      expect(live.said).toEqual(lookupIsLast ? ["fail", "retracted"] : []);
      expect(new Set(live.findings.map(({ id }) => id)).size).toBe(lookupIsLast ? 1 : 0);
      expect(live.runs.at(-1)).toMatch(/pass$/);
      expect(live.summaries).toHaveLength(1);
    },
  );

  test("five minutes of silence inside a run neither close it nor fail it", () => {
    const live = new Live(R)
      .send(spans.lookup)
      .wait(5 * MINUTE)
      .send(spans.refund, spans.root);
    expect(live.wait(SETTLE - 1).runs).toEqual([]);
    expect([live.wait(1).runs, live.said]).toEqual([["pass"], []]);
  });

  test("an agent span and a tool span whose parents never come are one run, closed and evaluated", () => {
    const orphans = new TraceBuilder();
    const live = new Live(R).send(
      orphans.tool("refund", order, { parent: "lost step", at: 10 }),
      orphans.agent("support", { parent: "lost request", at: 0, until: 50 }),
    );
    expect([live.wait(SETTLE).said, live.runs]).toEqual([["fail"], ["fail"]]);
  });

  test("a sub-agent's span does not end the run around it", () => {
    const nested = new TraceBuilder();
    const live = new Live("each: {tool: refund}, followed_by: {tool: receipt}");
    live.send(nested.tool("refund", order), nested.agent("helper", { parent: "delegate" })).wait(MINUTE);
    live.send(nested.tool("receipt", {}), nested.root()).wait(SETTLE);
    expect([live.said, live.runs]).toEqual([[], ["pass"]]);
  });

  test("a run that never ends closes when idle, unknown where its end is needed", () => {
    const live = new Live("each: {tool: refund}, followed_by: {tool: receipt}").send(spans.refund);
    expect(live.wait(10 * MINUTE - 1).said).toEqual([]);
    expect([live.wait(1).said, live.runs]).toEqual([["unknown:run_never_ended"], ["unknown"]]);
    live.send(spans.root).wait(SETTLE);
    expect([live.said, live.runs]).toEqual([
      ["unknown:run_never_ended", "fail"],
      ["unknown", "unknown→fail"],
    ]);
  });

  test("a late span that moves a budget's crossing revises the finding under its id", () => {
    const busy = new TraceBuilder();
    const [first, second, third] = [1, 2, 3].map((n) => busy.tool("search", { n }));
    const live = new Live("budget: {tool_calls: 1}")
      .send(second, third)
      .send(first, busy.root())
      .wait(SETTLE);
    expect(live.said).toEqual(["fail", "revised"]);
    expect(live.findings.map(({ spanId }) => spanId)).toEqual([third.spanId, second.spanId]);
    expect(live.findings[0].id).toBe(live.findings[1].id);
  });

  test("a replay gives the same finding id, and another rule or step another", () => {
    const idsOf = (rule, ...sent) => new Live(rule).send(...sent).findings.map(({ id }) => id);
    const [refundId, lookupId] = idsOf("forbid: {tool: '*'}", spans.refund).concat(
      idsOf("forbid: {tool: '*'}", spans.lookup),
    );
    expect(idsOf("forbid: {tool: refund}", spans.root, spans.refund)).toEqual([refundId]);
    expect(lookupId).not.toBe(refundId);
    expect(idsOf("rules: [{id: other, kind: path, forbid: {tool: refund}}]", spans.refund)).not.toEqual([
      refundId,
    ]);
  });

  test("an agent's total over its model calls never fires a budget, in any order", () => {
    const rolled = new TraceBuilder();
    const all = [
      rolled.llm({ tokens: [8, 2], parent: "step" }),
      rolled.llm({ tokens: [15, 5], parent: "step" }),
      rolled.span("step", {}, { id: "step", at: 5, until: 28 }),
      rolled.root({ tokens: [23, 7] }),
    ];
    for (const arrival of permutations(all)) {
      const live = new Live("budget: {tokens: 40}");
      for (const span of arrival) live.send(span).wait(SECOND);
      expect([live.wait(SETTLE).said, live.summaries[0].totals.tokens]).toEqual([[], 30]);
    }
  });

  test("three nested spans of one call are one alert and no double, in any order", () => {
    const nested = new TraceBuilder();
    const layers = [
      nested.tool("refund", order, { id: "wrapper", at: 10, until: 30 }),
      nested.tool("refund", order, { id: "client", parent: "wrapper", at: 12, until: 28 }),
      nested.tool("refund", order, { id: "server", parent: "client", at: 14, until: 26 }),
    ];
    for (const arrival of permutations(layers)) {
      const live = new Live("each: {tool: refund}, at_most: 1");
      for (const span of arrival) live.send(span).wait(SECOND);
      expect([live.send(nested.root()).wait(SETTLE).said, live.summaries[0].totals.toolCalls]).toEqual([
        [],
        1,
      ]);
    }
    expect(
      new Live("forbid: {tool: refund}")
        .send(layers[2])
        .send(layers[1])
        .send(layers[0], nested.root())
        .wait(SETTLE).said,
    ).toEqual(["fail"]);
  });
});

describe("conversations", () => {
  const turns = () => [new TraceBuilder("A"), new TraceBuilder("B", 10 * SECOND)];

  test("a lookup in one trace covers a refund in the next, whose id comes on its root", () => {
    const [a, b] = turns();
    const live = new Live(R).send(a.tool("lookup", order), a.root({ conversation: "c" })).wait(MINUTE);
    live
      .send(b.tool("refund", order))
      .wait(MINUTE)
      .send(b.root({ conversation: "c" }))
      .wait(60 * MINUTE);
    expect([live.said, live.runs]).toEqual([[], ["pass", "pass"]]);
  });

  test("it does not cover a refund in another conversation", () => {
    const [a, b] = turns();
    const live = new Live(R).send(a.tool("lookup", order), a.root({ conversation: "c" }));
    expect(live.send(b.tool("refund", order), b.root({ conversation: "d" })).wait(SETTLE).said).toEqual([
      "fail",
    ]);
  });

  const resolved = "each: {tool: book, ok: false}, followed_by: {tool: book}";

  test("a failed booking in one turn is followed by a good one in the next", () => {
    const [a, b] = turns();
    const live = new Live(resolved)
      .send(a.tool("book", {}, { error: "full" }), a.root({ conversation: "c" }))
      .wait(20 * MINUTE);
    live.send(b.tool("book", {}), b.root({ conversation: "c" })).wait(120 * MINUTE);
    expect([live.said, live.runs]).toEqual([[], ["pass", "pass"]]);
  });

  test("with no next turn it fails when the conversation ends, and is retracted if one comes after all", () => {
    const [a, b] = turns();
    const live = new Live(resolved).send(
      a.tool("book", {}, { error: "full" }),
      a.root({ conversation: "c" }),
    );
    expect(live.wait(29 * MINUTE).said).toEqual([]);
    expect([live.wait(MINUTE).said, live.runs]).toEqual([["fail"], ["pass", "pass→fail"]]);
    expect(live.wait(60 * MINUTE).send(b.tool("book", {}), b.root({ conversation: "c" })).said).toEqual([
      "fail",
      "retracted",
    ]);
  });

  test("a conversation that resumes hours later still has its past", () => {
    const [a, b] = turns();
    const live = new Live(R)
      .send(a.tool("lookup", order), a.root({ conversation: "c" }))
      .wait(23 * 60 * MINUTE);
    expect(live.send(b.tool("refund", order), b.root({ conversation: "c" })).wait(SETTLE).runs).toEqual([
      "pass",
      "pass",
    ]);
  });
});

test("a failed outcome is sent `settle` after its deadline", () => {
  const trace = new TraceBuilder();
  const live = new Live("outcome: run.tool_calls == 0, within: 5s").send(
    trace.tool("refund", {}),
    trace.root(),
  );
  expect(live.wait(5000 + SETTLE - 1).said).toEqual([]);
  expect(live.wait(1).said).toEqual(["fail"]);
});
