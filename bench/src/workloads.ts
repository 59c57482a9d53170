import { existsSync, readFileSync } from "node:fs";
import {
  type ChatLog,
  fromRoot,
  inBatches,
  type Rendering,
  spansOfChat,
  type TestSpan,
  toProtobufRequest,
} from "@railspan/testing";
import { generateChat } from "./generated-chats.ts";

const BATCH_SIZE = 512;
/** Runs under way at once, so that a batch mixes runs and a run is spread over batches. */
const CONCURRENT_RUNS = 20;
const RECORDED_RUNS = fromRoot("../shared/airline/runs.jsonl");

export interface Workload {
  readonly name: string;
  readonly spanCount: number;
  readonly rendering: Rendering;
  chat(id: string, index: number): ChatLog;
}

export interface Traffic {
  readonly requests: readonly Buffer[];
  readonly spanCount: number;
  readonly runCount: number;
}

export const SHORT_RUNS = "generated, 100 steps a run";
export const LONG_RUNS = "generated, 10,000 steps a run";

export function workloads(): Workload[] {
  const generated = (name: string, steps: number): Workload => ({
    name,
    spanCount: 400_000,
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
    { name: "recorded", spanCount: 400_000, rendering: { messages: "new" }, chat },
    {
      name: "recorded, a trace a turn",
      spanCount: 400_000,
      rendering: { messages: "new", tracePerTurn: true },
      chat,
    },
    { name: "recorded, with history", spanCount: 80_000, rendering: { messages: "history" }, chat },
    ...all,
  ];
}

/** Requests as a batch exporter sends them: each span when it ends. */
export function trafficOf({ name, chat, rendering }: Workload, label: string, wantedSpans: number): Traffic {
  const spans: TestSpan[] = [];
  const freeAtMs = Array.from({ length: CONCURRENT_RUNS }, (_, slot) => 7 * slot);
  for (let index = 0; spans.length < wantedSpans; index++) {
    const slot = freeAtMs.indexOf(Math.min(...freeAtMs));
    for (const span of spansOfChat(chat(`${name}/${label}/${index}`, index), {
      ...rendering,
      startMs: freeAtMs[slot]!,
    })) {
      spans.push(span);
    }
    freeAtMs[slot] = spans.at(-1)!.endMs;
  }
  spans.sort((a, b) => a.endMs - b.endMs);
  return {
    requests: inBatches(spans, () => BATCH_SIZE).map(toProtobufRequest),
    spanCount: spans.length,
    runCount: spans.filter((span) => span.parentSpanId === undefined).length,
  };
}
