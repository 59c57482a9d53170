import { constants } from "node:buffer";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { NotATraceError, readTraceFile } from "@railspan/otlp";
import {
  EPOCH_MS,
  encodeJsonAsProtobuf,
  toJsonRequest,
  toKeyValues,
  toNanos,
  toProtobufRequest,
} from "@railspan/testing";
import { describe, expect, test } from "vitest";

const TRACE_ID = "00000000000000000af7651916cd43dd";
const [SPAN_ID, PARENT_ID] = ["00f067aa0ba902b7", "0b7ad6b716920333"];
const ATTRIBUTES = { tool_name: 'café "}{" \\', count: 3, cached: false, finish_reasons: ["stop", "length"] };
const SPAN = {
  traceId: TRACE_ID,
  spanId: SPAN_ID,
  parentSpanId: PARENT_ID,
  name: "refund",
  startMs: 1.125,
  endMs: 2.5,
  attributes: ATTRIBUTES,
  error: "declined",
  events: [{ name: "retry", timeMs: 2, attributes: { attempt: 2 } }],
  service: "shop",
};

const json = JSON.stringify;
const pretty = (value) => json(value, null, 4);
const request = toJsonRequest([SPAN]);
const protobufRequest = toProtobufRequest([SPAN]);

function framed(...requests) {
  return Buffer.concat(
    requests.flatMap((bytes) => {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(bytes.length);
      return [length, bytes];
    }),
  );
}

const tag = (key, value, type = "string") => ({ key, type, value });
const jaegerSpan = {
  traceID: "af7651916cd43dd",
  spanID: "f067aa0ba902b7",
  operationName: "refund",
  references: [
    { refType: "FOLLOWS_FROM", traceID: TRACE_ID, spanID: "1111111111111111" },
    { refType: "CHILD_OF", traceID: TRACE_ID, spanID: PARENT_ID },
  ],
  startTime: EPOCH_MS * 1000 + 1125,
  duration: 1375,
  tags: [
    tag("tool_name", ATTRIBUTES.tool_name),
    tag("count", 3, "int64"),
    tag("cached", false, "bool"),
    tag("finish_reasons", '["stop","length"]'),
    tag("otel.status_code", "ERROR"),
    tag("otel.status_description", "declined"),
  ],
  logs: [{ timestamp: EPOCH_MS * 1000 + 2000, fields: [tag("event", "retry"), tag("attempt", 2, "int64")] }],
  processID: "p1",
};
const jaegerTrace = (span = jaegerSpan) => ({ spans: [span], processes: { p1: { serviceName: "shop" } } });

const consoleSpan = {
  name: "refund",
  context: { trace_id: `0x${TRACE_ID}`, span_id: `0x${SPAN_ID}`, trace_state: "[]" },
  parent_id: `0x${PARENT_ID}`,
  start_time: "2026-12-01T00:00:00.001125Z",
  end_time: "2026-12-01T01:00:00.002500+01:00",
  status: { status_code: "ERROR", description: "declined" },
  attributes: ATTRIBUTES,
  events: [{ name: "retry", timestamp: "2026-12-01T00:00:00.002000Z", attributes: { attempt: 2 } }],
  resource: { attributes: { "service.name": "shop" } },
};

const stockProtobufJson = json(request)
  .replace(/(?<=Id":")\w+/g, (id) => Buffer.from(id, "hex").toString("base64"))
  .replace('"code":2', '"code":"STATUS_CODE_ERROR"');
const snakeCase = (text) => text.replace(/"\w+":/g, (key) => key.replace(/[A-Z]/g, "_$&").toLowerCase());

async function read(content, { chunkBytes = Infinity, name = "file", ...options } = {}) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes));
  const items = [];
  for await (const item of readTraceFile(name, { stream: Readable.from(chunks), ...options }))
    items.push(item);
  return items;
}

const plain = (attributes) =>
  Object.fromEntries([...attributes.keys()].map((key) => [key, attributes.get(key)]));

async function spansIn(content, options) {
  return (await read(content, options))
    .flatMap(({ spans }) => spans)
    .map((span) => ({
      traceId: span.traceId,
      spanId: span.spanId,
      parentSpanId: span.parentSpanId,
      name: span.name,
      startMs: Number((span.startMs - EPOCH_MS).toFixed(3)),
      endMs: Number((span.endMs - EPOCH_MS).toFixed(3)),
      attributes: plain(span.attributes),
      error: span.status === "error" ? span.statusMessage : undefined,
      events: span.events.map(({ name, timeMs, attributes }) => ({
        name,
        timeMs: timeMs - EPOCH_MS,
        attributes: plain(attributes),
      })),
      service: span.resource.get("service.name"),
    }));
}

describe.each([
  ["OTLP/JSON", json(request), "\n"],
  ["OTLP/JSON over many lines", pretty(request), ""],
  ["OTLP/JSON after an empty line", `\n${pretty(request)}`, "\r\n"],
  ["a list of requests", json([request]), "\n"],
  ["base64 ids and enum names", stockProtobufJson, "\n"],
  ["snake_case keys", snakeCase(stockProtobufJson), "\n"],
  ["times as numbers", json(request).replace(/(?<=Nano":)"(\d+)"/g, "$1"), "\n"],
  ["Tempo's batches", json({ batches: request.resourceSpans }), "\n"],
  [
    "Grafana's download",
    json({ batches: request.resourceSpans }).replace("scopeSpans", "instrumentationLibrarySpans"),
    "\n",
  ],
  ["Tempo's v2 API", json({ trace: request, metrics: {} }), "\n"],
  ["Jaeger's download", pretty({ data: [jaegerTrace()], total: 0, errors: null }), "\n"],
  ["one Jaeger trace", json(jaegerTrace()), "\n"],
  ["Jaeger's v3 API", json({ result: request }), "\n"],
  ["console output", pretty(consoleSpan), "\n"],
  ["a list of console spans", pretty([consoleSpan]), "\n"],
  [
    "comments and trailing commas",
    `// "a {\n${pretty(consoleSpan).replace(/\n}$/, ", /* ] \n */ // }\n}")}`,
    ",\n",
  ],
  ["protobuf", protobufRequest, ""],
  ["protobuf behind lengths", framed(protobufRequest), ""],
])("%s", (_, content, separator) => {
  const twice = Buffer.concat([content, separator, content].map((part) => Buffer.from(part)));

  test("gives the span", async () => {
    expect(await spansIn(content)).toMatchObject([SPAN]);
  });

  test("may be repeated, gzipped and cut into any chunks", async () => {
    expect(await spansIn(gzipSync(twice), { chunkBytes: 1 })).toMatchObject([SPAN, SPAN]);
    const many = Buffer.concat(Array.from({ length: 5 }, () => [twice, Buffer.from(separator)]).flat());
    expect(await spansIn(many, { chunkBytes: 1 })).toMatchObject(Array.from({ length: 10 }, () => SPAN));
  });

  test("is refused when cut short", async () => {
    await expect(read(twice.subarray(0, -9))).rejects.toThrow(
      /^file(:\d+: not valid JSON|: .* at byte \d+: the file ends)/,
    );
  });
});

test("a large integer stays exact", async () => {
  const id = 9_007_199_254_740_993n;
  for (const text of [
    json(request).replace('"intValue":"3"', `"intValue":${id}`),
    snakeCase(json(request)).replace('"int_value":"3"', `"int_value":${id}`),
    json(jaegerTrace()).replace('"value":3', `"value":${id}`),
    json(jaegerTrace()).replace('"value":3', `"value":"${id}"`),
    json(consoleSpan).replace('"count":3', `"count":${id}`),
  ])
    expect(await spansIn(text)).toMatchObject([{ attributes: { count: id } }]);
});

test("Jaeger's error tag fails a span, and content that reads like a list stays text", async () => {
  const tags = [tag("error", true, "bool"), tag("gen_ai.prompt.0.content", "[1,2]"), tag("note", "[todo]")];
  expect(await spansIn(json(jaegerTrace({ ...jaegerSpan, tags, references: null })))).toMatchObject([
    { error: "", parentSpanId: "", attributes: { "gen_ai.prompt.0.content": "[1,2]", note: "[todo]" } },
  ]);
});

test("Python's NaN and None are read as nothing", async () => {
  const text = pretty({ ...consoleSpan, parent_id: "None", attributes: { score: 0.5, said: ": NaN ,]" } });
  expect(await spansIn(text.replace("0.5", "NaN"))).toMatchObject([
    { parentSpanId: "", attributes: { score: null, said: ": NaN ,]" } },
  ]);
});

describe("a collector's file of all three signals", () => {
  const metrics = {
    resourceMetrics: [
      { scopeMetrics: [{ metrics: [{ name: "calls", sum: { dataPoints: [{ asInt: 1 }] } }] }] },
    ],
  };
  const record = {
    timeUnixNano: toNanos(2),
    traceId: TRACE_ID,
    spanId: SPAN_ID,
    eventName: "gen_ai.user.message",
    attributes: toKeyValues({ "gen_ai.system": "openai" }),
    body: { kvlistValue: { values: toKeyValues({ content: "Refund A." }) } },
  };
  const logs = { resourceLogs: [{ scopeLogs: [{ logRecords: [record] }] }] };

  test.each([
    ["JSON", () => [metrics, request, logs].map((one) => json(one)).join("\n")],
    [
      "protobuf",
      () =>
        framed(
          encodeJsonAsProtobuf("MetricsRequest", metrics),
          protobufRequest,
          encodeJsonAsProtobuf("LogsRequest", logs),
        ),
    ],
  ])("gives its spans and log records in %s", async (_, write) => {
    const warnings = [];
    const spans = await spansIn(write(), { onWarning: (message) => warnings.push(message) });
    expect({ spans, warnings }).toMatchObject({ spans: [SPAN, { traceId: TRACE_ID }], warnings: [] });
  });
});

test("the first malformed attribute is reported with its line", async () => {
  const warnings = [];
  const bad = json(request).replace('"intValue":"3"', '"intValue":"three"');
  await read([json(request), bad, bad].join("\n"), { onWarning: (message) => warnings.push(message) });
  expect(warnings).toEqual(['file:2: attribute "count" was ignored: intValue is not an integer']);
});

describe("chat logs", () => {
  const user = { role: "user", content: "Hi" };
  const call = { type: "function_call", call_id: "1", name: "lookup", arguments: "{}" };
  const human = { type: "human", data: { content: "Hi" } };
  const serialized = {
    lc: 1,
    type: "constructor",
    id: ["langchain", "schema", "messages", "AIMessage"],
    kwargs: {},
  };

  test.each([
    [json({ id: 7, messages: [user] }), [["7", [user]]]],
    [`\n${pretty([call, user])}`, [["file:2", [call, user]]]],
    [json([call]), [["file:1", [call]]]],
    [json({ id: "resp_1", input: [user], output: [call] }), [["resp_1", [user, call]]]],
    [json({ input: "Hi", output: [call] }), [["file:1", [user, call]]]],
    [
      json([[human], [serialized]]),
      [
        ["file:1[0]", [human]],
        ["file:1[1]", [serialized]],
      ],
    ],
    [json([{ type: "ai", content: "Hi" }]), [["file:1", [{ type: "ai", content: "Hi" }]]]],
    [json([{ id: "a", role: "test", messages: [human] }]), [["a", [human]]]],
    [`${json(user)}\n${json(call)}\n`, [["file:1", [user, call]]]],
  ])("%s", async (text, expected) => {
    expect((await read(text)).map(({ id, messages }) => [id, messages])).toEqual(expected);
  });

  test("each is given before the next is read", async () => {
    const stream = new Readable({ read() {} });
    stream.push(`${json({ id: "x".repeat(2000), messages: [user] })}\n`);
    const items = readTraceFile("file", { stream });
    expect((await items.next()).value).toMatchObject({ kind: "chat" });
    await items.return(undefined);
    expect(stream.destroyed).toBe(true);
  });
});

test.each([
  ['{\n "a": 1,\n "b": oops\n}', "file:3: not valid JSON: invalid symbol at column 7"],
  [`${json(request)}\n{"a": "cut\n${json(request)}`, "file:2: not valid JSON: unexpected end of string"],
  [`{"a": 1\n${json(request)}`, /file:2: not valid JSON: .* starts on line 1/],
  [
    `${pretty([consoleSpan].map(({ name }) => ({ role: name })))}\nDone.`,
    "file:6: not valid JSON: expected { or [",
  ],
  [`${json(request)}\n/* ${json(request)}`, "a comment is not closed"],
  [`{"title": "runs"}\n${json(request)}`, "file:1: expected OTLP"],
  [json([request, { hello: 1 }]), "file:1: item 2 of the list: expected OTLP"],
  [json([{ trace_id: TRACE_ID, span_id: SPAN_ID }]), "file:1: expected OTLP"],
  [`Starting…\n${pretty(consoleSpan)}`, "file:1: not valid JSON"],
  [`\n${pretty({ ...consoleSpan, end_time: "01/12/2026" })}`, /file:2: .*end_time is not a time/],
  [json(jaegerTrace({ ...jaegerSpan, spanID: "xyz" })), "file:1: span 1 was rejected: its spanID"],
  [json({ data: null, total: 0, errors: [{ code: 404, msg: "trace not found" }] }), "trace not found"],
  [
    framed(protobufRequest, toProtobufRequest([{ ...SPAN, spanId: "ab" }])),
    `byte ${protobufRequest.length + 4}: span 1`,
  ],
  [json({ ...consoleSpan, status: { status_code: "FAILED" } }), "its status is none of"],
  [gzipSync(json(request)).subarray(0, 60), "file: its gzip data is damaged"],
  [framed(Buffer.from("28b52ffd00", "hex")), "compressed with zstd"],
])("a trace that cannot be read is named with the place and the cause: %#", async (content, expected) => {
  await expect(read(content)).rejects.toThrow(expected);
  await expect(read(content)).rejects.not.toBeInstanceOf(NotATraceError);
});

test.each([
  ["README.md", "[![CI](badge.svg)](ci)\n"],
  ["package.json", pretty({ name: "agent", data: [1], batches: [2], input: ["a"] })],
  ["logo.png", Buffer.from("89504e470d0a1a0a1200", "hex")],
])("%s is told from a broken trace", async (name, content) => {
  await expect(read(content, { name })).rejects.toBeInstanceOf(NotATraceError);
});

test("a document too long for a string is refused", { timeout: 60_000 }, async () => {
  const filler = Buffer.alloc(2 ** 20, "x");
  const chunks = [
    Buffer.from('{\n"a": "'),
    ...Array.from({ length: constants.MAX_STRING_LENGTH / filler.length + 2 }, () => filler),
  ];
  await expect(readTraceFile("big.json", { stream: Readable.from(chunks) }).next()).rejects.toThrow(
    /^big.json:1: .* longer than .* line of its own/,
  );
});
