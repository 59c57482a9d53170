import { existsSync, readFileSync } from "node:fs";
import { type ChatLog, fromRoot, type Rendering } from "@railspan/testing";
import { generateChat } from "./generated-chats.ts";

const RECORDED_RUNS = fromRoot("../shared/airline/runs.jsonl");

export interface Workload {
  readonly name: string;
  readonly rendering: Rendering;
  chat(id: string, index: number): ChatLog;
}

export const SHORT_RUNS = "generated, 100 steps a run";
export const LONG_RUNS = "generated, 10,000 steps a run";

export function workloads(): Workload[] {
  const generated = (name: string, steps: number): Workload => ({
    name,
    rendering: { messages: "new" },
    chat: (id) => generateChat(id, steps),
  });
  const all = [
    generated("generated, 20 steps a run", 14),
    generated(SHORT_RUNS, 94),
    generated(LONG_RUNS, 10_000),
  ];
  if (!existsSync(RECORDED_RUNS)) return all;

  const logs = readFileSync(RECORDED_RUNS, "utf8")
    .trim()
    .split("\n")
    .map((line): ChatLog => JSON.parse(line));
  const chat = (id: string, index: number): ChatLog => ({
    id,
    messages: logs[index % logs.length]!.messages,
  });
  return [
    { name: "recorded", rendering: { messages: "new" }, chat },
    {
      name: "recorded, a trace a turn",
      rendering: { messages: "new", tracePerTurn: true },
      chat,
    },
    { name: "recorded, with history", rendering: { messages: "history" }, chat },
    ...all,
  ];
}
