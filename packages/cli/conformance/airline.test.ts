import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import {
  fromRoot,
  inBatches,
  Random,
  RunningCollector,
  runCli,
  Sink,
  spansOfChat,
  toJsonRequest,
  toNanos,
  until,
  writeFiles,
} from "@railspan/testing";
import { describe, expect, onTestFinished, test } from "vitest";

const shared = (name) => fromRoot(`../shared/airline/${name}`);
const rules = readFileSync(shared("rules.yaml"), "utf8");
const logs = readFileSync(shared("runs.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const { violations } = JSON.parse(readFileSync(shared("expected.json"), "utf8"));

const EXPECTED = [
  ...Object.entries(violations).flatMap(([rule, steps]) => steps.map((step) => `fail ${rule} ${step}`)),
  // These two cancel a reservation that they never looked up.
  "unknown cancel-eligibility task41-trial2#0",
  "unknown cancel-eligibility task0-trial3#10",
].toSorted();

function checked(file, nameOf = (id) => id) {
  const { code, stdout } = runCli(["check", "--rules", shared("rules.yaml"), "--format", "jsonl", file]);
  const runs = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect([code, runs.length]).toEqual([1, 200]);
  return runs
    .flatMap(({ run, findings }) =>
      findings.map(({ verdict, rule, tool_index }) => `${verdict} ${rule} ${nameOf(run)}#${tool_index}`),
    )
    .toSorted();
}

function render(rendering) {
  const stepOf = new Map();
  const spans = logs.flatMap((log) => {
    const own = spansOfChat(log, rendering);
    own
      .filter(({ name }) => name.startsWith("execute_tool"))
      .forEach(({ spanId }, index) => stepOf.set(spanId, `${log.id}#${index}`));
    return own;
  });
  return { spans, stepOf, runCount: spans.filter(({ parentSpanId }) => !parentSpanId).length };
}

test("check gives exactly the 183 violations on the chat logs", () => {
  expect(EXPECTED.filter((finding) => finding.startsWith("fail"))).toHaveLength(183);
  expect(checked(shared("runs.jsonl"))).toEqual(EXPECTED);
});

test("and on the same runs as OTLP/JSON", () => {
  const runs = logs.map((log) => spansOfChat(log, { messages: "history" }));
  const names = new Map(runs.map(([{ traceId }], index) => [traceId, logs[index].id]));
  const folder = writeFiles({
    "spans.jsonl": runs.map((spans) => JSON.stringify(toJsonRequest(spans))).join("\n"),
  });
  expect(checked(`${folder}/spans.jsonl`, (traceId) => names.get(traceId))).toEqual(EXPECTED);
});

test("the copy of the rules that ships is the same", () => {
  expect(readFileSync(fromRoot("rules/airline.yaml"), "utf8")).toBe(rules);
});

const EXPORTERS = {
  "http/protobuf": ({ http }) => new ProtobufExporter({ url: `${http}/v1/traces` }),
  "http/json": ({ http }) => new JsonExporter({ url: `${http}/v1/traces`, compression: "gzip" }),
  grpc: ({ grpc }) => new GrpcExporter({ url: `http://${grpc}` }),
};

const resource = resourceFromAttributes({ "service.name": "airline" });
const scope = { name: "conformance" };
const hrTime = (timeMs) => [Number(toNanos(timeMs).slice(0, -9)), Number(toNanos(timeMs).slice(-9))];

function toReadableSpan({ traceId, spanId, parentSpanId, name, startMs, endMs, attributes, error }) {
  return {
    name,
    kind: 0,
    spanContext: () => ({ traceId, spanId, traceFlags: 1 }),
    parentSpanContext: parentSpanId && { traceId, spanId: parentSpanId, traceFlags: 1 },
    startTime: hrTime(startMs),
    endTime: hrTime(endMs),
    status: error === undefined ? { code: 0 } : { code: 2, message: error },
    attributes: Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)),
    links: [],
    events: [],
    resource,
    instrumentationScope: scope,
  };
}

describe.each(Object.keys(EXPORTERS))("sent and exported by %s", (protocol) => {
  async function deliver({ stepOf, runCount }, batches, { config = "", ruleText = rules } = {}) {
    const sink = await Sink.start();
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: protocol === "grpc" ? sink.grpcUrl : sink.httpUrl,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    };
    const collector = await RunningCollector.start({ rules: ruleText, config, env });
    onTestFinished(() => collector.stop("SIGKILL").then(() => sink.close()));
    const exporter = EXPORTERS[protocol](collector);
    const send = promisify((spans, done) => exporter.export(spans, ({ error }) => done(error)));
    for (const batch of batches) await send(batch.map(toReadableSpan));
    await exporter.shutdown();

    const standing = () =>
      sink.standing.map(({ label, rule, spanId }) => `${label} ${rule} ${stepOf.get(spanId)}`).toSorted();
    await until(
      "every run to close",
      async () => (await collector.total("railspan_runs_total")) === runCount,
    );
    await expect.poll(standing, { timeout: 15_000 }).toEqual(EXPECTED);
    await collector.stop();
    expect(standing()).toEqual(EXPECTED);
    return sink;
  }

  test("in order and with default settings, each finding comes once", async () => {
    const traffic = render({ messages: "history" });
    const sink = await deliver(
      traffic,
      inBatches(traffic.spans, () => 512),
    );
    expect(sink.events).toHaveLength(EXPECTED.length);
    expect([sink.total("railspan.violations"), sink.total("railspan.runs")]).toEqual([183, 200]);
  });

  function scrambled(spans) {
    const random = new Random(protocol);
    return inBatches(
      random.shuffled([...spans, ...spans.filter(() => random.chance(25))]),
      () => 1 + random.below(120),
    );
  }

  // A wait this short makes most spans late, so findings are sent and taken back on the way.
  test.each(["history", "new"])(
    "shuffled, re-batched and duplicated, with %s messages, the same stand",
    async (messages) => {
      const traffic = render({ messages });
      const sink = await deliver(traffic, scrambled(traffic.spans), { config: "settle: 20ms" });
      expect(sink.events.some(({ label }) => label === "retracted")).toBe(true);
    },
  );

  test("and with a trace for each turn, once the budget covers the conversation", async () => {
    const traffic = render({ messages: "history", tracePerTurn: true });
    const ruleText = rules.replace("    budget: {", "    scope: conversation\n    budget: {");
    const sink = await deliver(traffic, scrambled(traffic.spans), {
      config: "settle: 20ms\nconversation_idle: 1s",
      ruleText,
    });
    expect(sink.total("railspan.violations") - sink.total("railspan.retractions", { verdict: "fail" })).toBe(
      183,
    );
  });
});
