import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  CLEAN_ENV,
  fromRoot,
  runCli,
  says,
  TraceBuilder,
  toJsonRequest,
  toProtobufRequest,
  until,
  writeFiles,
} from "@railspan/testing";
import { expect, onTestFinished, test } from "vitest";

function inspect(spans, { command = "inspect", config = "" } = {}) {
  const cwd = writeFiles({ "t.json": JSON.stringify(toJsonRequest(spans)), "c.yaml": config });
  return runCli([...command.split(" "), "--config", "c.yaml", "t.json"], { cwd });
}

function wholeRun(trace) {
  return [
    trace.llm({
      input: [says.user("Refund A.")],
      output: [says.calls(["1", "refund", { order: "A" }])],
      tokens: [100, 10],
    }),
    trace.tool("refund", { order: "A" }, { callId: "1", result: "done\u001B[2J" }),
    trace.root({ conversation: "c" }),
  ];
}

test("a run that lacks nothing is shown step by step, as plain text", () => {
  const trace = new TraceBuilder();
  expect(inspect(wholeRun(trace))).toMatchObject({
    code: 0,
    stdout: `RUN ${trace.traceId}  conversation c  service test  read as OpenTelemetry GenAI
  agent support
  user: Refund A.
  model call gpt-4o  (tokens 100 in, 10 out)
  tool refund {"order":"A"} → done [2J
  Tool calls: 1. Model calls: 1. Tokens in: 100, out: 10. Cost: $0.00035.

`,
  });
});

test.each([
  [
    "the arguments of 1 tool call",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
    (t) => [t.tool("refund"), t.root()],
  ],
  [
    "the arguments of 1 tool call",
    "recordInputs and recordOutputs on in experimental_telemetry",
    (t) => [t.span("call", { "ai.toolCall.name": "refund" }), t.root()],
  ],
  ["a conversation id", "gen_ai.conversation.id", (t) => [t.tool("refund", {}), t.root()]],
  [
    "attributes of 1 step",
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
    (t) => [t.llm({ droppedAttributesCount: 4 }), t.root()],
  ],
  [
    "where the run starts and ends",
    "one span around each turn",
    (t) => [t.tool("refund", {}, { parent: null })],
  ],
  [
    "the end of long content",
    "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
    (t) => [t.tool("refund", '{"order":"A'), t.root()],
  ],
  ["a price for 1 model call", '"prices"', (t) => [t.llm({ model: "home-made", tokens: [1, 1] }), t.root()]],
])("it says that %s is missing, and names %s", (missing, setting, build) => {
  const lines = inspect(build(new TraceBuilder())).stdout.split("\n");
  expect(lines[lines.findIndex((line) => line.startsWith(`  Missing: ${missing}`)) + 1]).toContain(setting);
});

test("spans in a vocabulary of their own are no run until the config names their attributes", () => {
  const trace = new TraceBuilder();
  const spans = [
    trace.span("step", { "app.tool": "refund", "app.input": '{"order":"A"}' }),
    trace.span("request", { "app.chat": 7 }, { id: "root", parent: null, at: 0, until: 99 }),
  ];
  expect(inspect(spans)).toMatchObject({ code: 3, stderr: expect.stringContaining('"attributes"') });

  const config =
    "attributes: { conversation_id: app.chat, tool_name: [app.function, app.tool], tool_arguments: app.input }";
  expect(JSON.parse(inspect(spans, { command: "check --format jsonl", config }).stdout)).toMatchObject({
    conversation: "7",
    tools: [{ name: "refund", args: { order: "A" }, ok: true }],
  });
});

test.each([[[]], [["--listen", "t.json"]]])("it wants files or --listen, and refuses %j", (args) => {
  expect(runCli(["inspect", ...args])).toMatchObject({ code: 2, stderr: "give either files or --listen\n" });
});

test("listening, it shows a run once that is quiet, and what is left when it is stopped", async () => {
  const args = [
    fromRoot("packages/cli/bin/railspan.js"),
    ..."inspect --http 0 --grpc 0 --config c.yaml".split(" "),
  ];
  const child = spawn(process.execPath, args, {
    cwd: writeFiles({ "c.yaml": "settle: 500ms" }),
    env: CLEAN_ENV,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (printed += chunk));
  const [, address] = await until("it to listen", () => /Listening on (\S+)/.exec(printed));
  const send = (spans) =>
    fetch(`http://${address}/v1/traces`, {
      method: "POST",
      headers: { "Content-Type": "application/x-protobuf" },
      body: toProtobufRequest(spans),
    });

  await send([new TraceBuilder("plain").span("GET /", {}, { parent: null })]);
  await until("a note", () => printed.includes("none of a tool, model or agent"));
  const [first, second] = ["first", "second"].map((label) => new TraceBuilder(label));
  const spans = wholeRun(first);
  await send(spans);
  await until("the run", () => printed.includes(inspect(spans).stdout));

  await send(wholeRun(second));
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([0, null]);
  expect(printed.match(/^RUN \w+/gm)).toEqual([`RUN ${first.traceId}`, `RUN ${second.traceId}`]);
});
