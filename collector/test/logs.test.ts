import { encodeJsonAsProtobuf, TraceBuilder, toAnyValue, toNanos, until } from "@railspan/testing";
import { expect, test } from "vitest";
import { callGrpc, post, startCollector } from "./support.ts";

const WAYS = {
  json: ({ http }, request) =>
    post(`${http}/v1/logs`, JSON.stringify(request), { "Content-Type": "application/json" }),
  protobuf: ({ http }, request) =>
    post(`${http}/v1/logs`, encodeJsonAsProtobuf("LogsRequest", request), {
      "Content-Type": "application/x-protobuf",
    }),
  grpc: ({ grpc }, request) =>
    callGrpc(grpc, encodeJsonAsProtobuf("LogsRequest", request), { service: "logs.v1.LogsService" }),
};

const callTo = (name) => ({ id: name, type: "function", function: { name, arguments: '{"order":1}' } });

function logsOf({ traceId, spanId, startMs }, events) {
  const logRecords = events.map(([eventName, body]) => ({
    traceId,
    spanId,
    eventName,
    timeUnixNano: toNanos(startMs),
    body: toAnyValue(body),
  }));
  return { resourceLogs: [{ scopeLogs: [{ logRecords }] }] };
}

test.each(
  Object.keys(WAYS).flatMap((way) => [
    [way, "before"],
    [way, "after"],
  ]),
)("messages sent as %s log records %s their span are judged with it", async (way, when) => {
  const collector = await startCollector();
  // A lone model span, so only its history can show that the lookup came first.
  const span = new TraceBuilder().llm({
    parent: null,
    attributes: { "gen_ai.response.finish_reasons": ["tool_calls"] },
  });
  const logs = logsOf(span, [
    ["gen_ai.user.message", { content: "Refund order 1." }],
    ["gen_ai.assistant.message", { tool_calls: [callTo("lookup")] }],
    ["gen_ai.tool.message", { id: "lookup", content: "found" }],
    ["gen_ai.choice", { index: 0, message: { tool_calls: [callTo("refund"), callTo("export_table")] } }],
  ]);
  if (when === "before") await WAYS[way](collector, logs);
  await collector.send([span]);
  if (when === "after") await WAYS[way](collector, logs);

  await until("the run to close", () => collector.total("railspan_runs_total"));
  expect(await collector.total("railspan_violations_total", { rule: "no-export" })).toBe(1);
  expect(await collector.total("railspan_violations_total")).toBe(1);
});
