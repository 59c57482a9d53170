import { once } from "node:events";
import {
  ChatLogError,
  Engine,
  observeChatLog,
  type RuleSet,
  type RunReport,
  type Verdict,
} from "@railspan/core";
import { UnreadableFileError } from "@railspan/otlp";
import { EXIT } from "../exit.ts";
import { loadRules } from "../load-rules.ts";
import { clearProgress } from "../progress.ts";
import { type InputItem, readInputs } from "../read-inputs.ts";
import type { Format } from "./format.ts";
import { jsonlFormat } from "./jsonl.ts";
import { junitFormat } from "./junit.ts";
import { textFormat } from "./text.ts";

const FORMATS = { text: textFormat, jsonl: jsonlFormat, junit: junitFormat };

export interface CheckOptions {
  readonly rules?: readonly string[];
  readonly format: keyof typeof FORMATS;
}

/** Prints a verdict for each run in the files, and returns the exit code. */
export async function check(files: readonly string[], options: CheckOptions): Promise<number> {
  const rules = await loadRules(options.rules ?? []);
  const format: Format = FORMATS[options.format](rules);
  const counts: Record<Verdict, number> = { pass: 0, fail: 0, unknown: 0 };
  for await (const report of judgeFiles(files, rules)) {
    counts[report.verdict]++;
    await print(format.run(report));
  }
  await print(format.end(counts));

  const isEmpty = counts.pass + counts.fail + counts.unknown === 0;
  if (isEmpty)
    console.error("No run was found: the files hold no chat log, and no span of a tool, model or agent.");
  if (counts.fail > 0) return EXIT.failed;
  return isEmpty || counts.unknown > 0 ? EXIT.undecided : EXIT.passed;
}

/** A chat log is a whole run and is judged as it is read. Spans of a run may be in any file. */
async function* judgeFiles(files: readonly string[], rules: RuleSet): AsyncGenerator<RunReport> {
  const engine = new Engine(rules);
  for await (const item of readInputs(files)) {
    if (item.kind === "spans") engine.ingest({ spans: item.spans }, 0);
    else yield* judgeChatLog(item, rules);
  }
  yield* engine.finish();
}

function judgeChatLog(
  { file, id, messages, line }: InputItem & { kind: "chat" },
  rules: RuleSet,
): RunReport[] {
  const engine = new Engine(rules);
  try {
    engine.ingestObservations(observeChatLog(id, messages), 0);
  } catch (error) {
    throw error instanceof ChatLogError ? new UnreadableFileError(file, line, error.message) : error;
  }
  return engine.finish();
}

async function print(text: string): Promise<void> {
  if (text === "" || !process.stdout.writable) return;
  if (process.stdout.isTTY) clearProgress();
  if (process.stdout.write(text)) return;
  await once(process.stdout, "drain").catch(() => {});
}
