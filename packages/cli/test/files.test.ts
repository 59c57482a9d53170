import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { runCli, TraceBuilder, toJsonRequest, toProtobufRequest, writeFiles } from "@railspan/testing";
import { describe, expect, test } from "vitest";

const json = JSON.stringify;
const log = (id) => json({ id, messages: [{ role: "assistant", content: "Done." }] });

function check(paths, options) {
  const { code, stdout, stderr } = runCli(["check", "--format", "jsonl", ...paths], options);
  const records = stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  return { code, stderr, records, runs: records.map(({ run }) => run) };
}

describe("a folder", () => {
  test("is read at every depth in order, without hidden files, and once however it is linked", () => {
    const cwd = writeFiles({
      "runs/b.json": log("b"),
      "runs/a/deep.jsonl.gz": gzipSync(log("a")),
      "runs/c/run": log(undefined),
      "runs/.old/d.json": log("hidden"),
      "runs/.DS_Store": "x",
    });
    symlinkSync(join(cwd, "runs"), join(cwd, "runs/loop"), "junction");
    expect(check(["runs"], { cwd })).toMatchObject({
      code: 0,
      stderr: "",
      runs: ["a", "b", `${join("runs/c/run")}:1`],
    });
  });

  test("may hold other files, which are named as skipped", () => {
    const cwd = writeFiles({ "README.md": "# Runs", "run.json": log("a"), "settings.json": '{"seed": 1}' });
    const { code, runs, stderr } = check(["."], { cwd });
    expect({ code, runs }).toEqual({ code: 0, runs: ["a"] });
    expect(stderr).toMatch(/^README.md: skipped.*\nsettings.json: skipped.*\n$/);
    expect(check(["README.md"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^README.md/),
    });
  });

  test.each([
    ["cut.txt", log("b").slice(0, 30)],
    ["saved.json", "<html>Sign in</html>"],
    ["own-layout.json", '[{"span_id": "1", "name": "refund"}]'],
  ])("stops the check at %s, which may be a trace", (name, content) => {
    const cwd = writeFiles({ "a.json": log("a"), [name]: content });
    expect(check(["."], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(`${name}:1: `) });
  });
});

test("standard input and files of any format make up one run", () => {
  const t = new TraceBuilder();
  const [lookup, refund] = [t.tool("lookup", {}), t.tool("refund", {})];
  const cwd = writeFiles({ "named-wrongly.pb": json(toJsonRequest([refund, t.root()])) });
  expect(
    check(["-", "named-wrongly.pb"], { cwd, input: gzipSync(toProtobufRequest([lookup])) }),
  ).toMatchObject({
    code: 0,
    stderr: "",
    records: [{ run: t.traceId, tools: [{ name: "lookup" }, { name: "refund" }] }],
  });
  expect(check(["-"], { input: `${log("a")}\n{` }).stderr).toMatch(/^stdin:2: not valid JSON/);
});

test("a missing file is found before any is read", () => {
  const cwd = writeFiles({ "a.json": log("a") });
  expect(check(["a.json", "b.json"], { cwd })).toMatchObject({ code: 2, runs: [] });
});

test("a file of chat logs may be larger than the heap", { timeout: 60_000 }, () => {
  const line = `${json({
    messages: [
      { role: "user", content: "x".repeat(50_000) },
      { role: "assistant", content: "Done." },
    ],
  })}\n`;
  const input = Buffer.alloc(3000 * line.length, line);
  const { code, runs } = check(["-"], { input, env: { NODE_OPTIONS: "--max-old-space-size=64" } });
  expect([code, runs.length]).toEqual([0, 3000]);
});

describe("chat logs", () => {
  const [asked, answer, args] = ["Refund A.", "Done.", { order: "A" }];
  const user = { role: "user", content: asked };
  const responsesItems = [
    { type: "reasoning", summary: [] },
    { type: "function_call", call_id: "1", name: "refund", arguments: json(args) },
    { type: "function_call_output", call_id: "1", output: "ok" },
  ];
  const responsesReply = {
    type: "message",
    role: "assistant",
    content: [{ type: "output_text", text: answer }],
  };
  const langChain = [
    ["human", "HumanMessage", { content: asked }],
    ["ai", "AIMessage", { content: "", tool_calls: [{ id: "1", name: "refund", args, type: "tool_call" }] }],
    ["tool", "ToolMessage", { content: "ok", tool_call_id: "1", status: "success" }],
    ["ai", "AIMessage", { content: answer, tool_calls: [] }],
  ];

  test.each([
    [
      "OpenAI Chat Completions",
      [
        user,
        { role: "assistant", tool_calls: [{ id: "1", function: { name: "refund", arguments: json(args) } }] },
        { role: "tool", tool_call_id: "1", content: "ok" },
        { role: "assistant", content: answer },
      ],
    ],
    ["OpenAI Responses items", [user, ...responsesItems, responsesReply]],
    ["OpenAI Responses input and output", { input: [user, ...responsesItems], output: [responsesReply] }],
    [
      "Anthropic",
      {
        system: "Be brief.",
        messages: [
          user,
          { role: "assistant", content: [{ type: "tool_use", id: "1", name: "refund", input: args }] },
          { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: "ok" }] },
          { role: "assistant", content: [{ type: "text", text: answer }] },
        ],
      },
    ],
    ["LangChain messages_to_dict", langChain.map(([type, , data]) => ({ type, data }))],
    ["LangChain model_dump", { messages: langChain.map(([type, , fields]) => ({ type, ...fields })) }],
    [
      "LangChain dumpd",
      langChain.map(([, name, kwargs]) => ({
        lc: 1,
        type: "constructor",
        id: ["langchain", "schema", "messages", name],
        kwargs,
      })),
    ],
  ])("%s", (_, written) => {
    expect(check(["-"], { input: json(written) })).toMatchObject({
      stderr: "",
      records: [{ tools: [{ name: "refund", args, ok: true }], llm_calls: 2, final_text: answer }],
    });
  });
});
