// The habits of Python frameworks and their instrumentations, each in the least spans that show it.
import { finalTextOf, known, valueOf } from "@railspan/core";
import { says, TraceBuilder } from "@railspan/testing";
import { describe, expect, test } from "vitest";
import { judge, R } from "./harness.ts";

const stepsIn = (spans) => judge(R, spans).flatMap(({ steps }) => steps);
const toolsIn = (spans) => stepsIn(spans).filter((step) => step.kind === "tool" && step.happened);
const callsIn = (spans) =>
  toolsIn(spans).map(({ name, args, ok }) => [name, known(valueOf(args)), known(ok)]);

test.each([
  [["A", 40], {}, { order: "A", amount: 40 }],
  [["A"], { amount: 40 }, { order: "A", amount: 40 }],
  [[], { order: "A" }, { order: "A" }],
  [[{ order: "A" }], {}, { order: "A" }],
  [[{ id: "A" }], {}, { order: { id: "A" } }],
])("smolagents' arguments %j and %j get their names", (args, kwargs, named) => {
  const trace = new TraceBuilder();
  const tool = trace.span("SimpleTool", {
    "openinference.span.kind": "TOOL",
    "tool.name": "refund",
    "tool.parameters": JSON.stringify({ order: { type: "any" }, amount: { type: "number" } }),
    "input.value": JSON.stringify({ args, sanitize_inputs_outputs: false, kwargs }),
  });
  expect(callsIn([tool, trace.root()])).toEqual([["refund", named, true]]);
});

test("any-agent's replies give the calls that were requested and the final text", () => {
  const trace = new TraceBuilder();
  const reply = (output) =>
    trace.span("call_llm", { "gen_ai.operation.name": "call_llm", "gen_ai.output": output });
  const spans = [
    reply('[{"tool.name": "lookup", "tool.args": {"order": "A"}}]'),
    trace.tool("lookup"),
    reply("It has shipped."),
    trace.root(),
  ];
  expect(callsIn(spans)).toEqual([["lookup", { order: "A" }, true]]);
  expect(finalTextOf(stepsIn(spans))).toBe("It has shipped.");
});

describe("a call that is printed into a text part", () => {
  const printed = String.raw`ResponseFunctionToolCall(arguments='{"order":"O\'Hara \\"A\\""}', call_id='call_1', name='lookup', type='function_call')`;

  test("is a request when the model wrote it", () => {
    const trace = new TraceBuilder();
    const spans = [trace.llm({ output: [says.assistant(printed)] }), trace.root()];
    expect(callsIn(spans)).toEqual([["lookup", { order: `O'Hara "A"` }, null]]);
    expect(known(finalTextOf(stepsIn(spans)))).toBeNull();
  });

  test("stays text when the user did", () => {
    const trace = new TraceBuilder();
    const steps = stepsIn([trace.llm({ input: [says.user(printed)] }), trace.root()]);
    const said = steps.filter(({ name }) => name === "user").map(({ result }) => known(valueOf(result)));
    expect(said).toEqual([printed]);
  });
});

describe("Monocle", () => {
  const COROUTINE = "<coroutine object AIFunction.invoke at 0x10>";

  function span(trace, type, input, response) {
    const events = [
      { name: "data.input", timeMs: 0, attributes: { input } },
      { name: "data.output", timeMs: 0, attributes: { response } },
    ];
    return trace.span(
      "call",
      { "workflow.name": "app", "span.type": type, "entity.1.name": "refund" },
      { events },
    );
  }

  test("CrewAI's fingerprints are not arguments", () => {
    const trace = new TraceBuilder();
    const input = ["input: {'order': 'A', 'security_context': {'agent_fingerprint': {'uuid_str': '1'}}}"];
    const spans = [span(trace, "agentic.tool.invocation", input, "done"), trace.root()];
    expect(callsIn(spans)).toEqual([["refund", { order: "A" }, true]]);
  });

  test("a span that ended before its async tool ran proves nothing", () => {
    const trace = new TraceBuilder();
    const spans = [span(trace, "agentic.tool.invocation", "{'order': 'A'}", COROUTINE), trace.root()];
    expect(callsIn(spans)).toEqual([["refund", { order: "A" }, null]]);
  });

  test("and the next model call has that tool's result", () => {
    const trace = new TraceBuilder();
    const asked = '{"user": "Refund A."}';
    const spans = [
      span(trace, "inference", [asked], '{"tools": [{"tool_id": "c1", "tool_name": "refund"}]}'),
      span(trace, "agentic.tool.invocation", "{'order': 'A'}", COROUTINE),
      span(trace, "inference", [asked, '{"tool": "Refunded."}'], '{"assistant": "Done."}'),
      trace.root(),
    ];
    expect(toolsIn(spans).map(({ ok, result }) => [ok, known(valueOf(result))])).toEqual([
      [true, "Refunded."],
    ]);
  });
});
