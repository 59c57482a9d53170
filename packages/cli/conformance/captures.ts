// Finds the captures in ../shared/traces and has `railspan check` read them.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromRoot, runCli, writeFiles } from "@railspan/testing";
import { hasOwnLayout, ownLayoutToOtlp } from "./own-layouts.ts";

const ROOT = fromRoot("../shared/traces");
const NOT_A_CAPTURE = /\.(?:expected\.json|evalset\.json|logs\.otlp\.jsonl)$/;

export const REFUND_RULES = fromRoot("packages/cli/conformance/refund-rules.yaml");

export interface Capture {
  /** Such as `js/ai7/clean` or `public/autogen-flat`. */
  readonly name: string;
  /** The spans, then the log records if there are any. */
  readonly files: readonly string[];
  readonly text: string;
  readonly expected;
}

export const CAPTURES: readonly Capture[] = readdirSync(ROOT, { recursive: true, encoding: "utf8" })
  .filter((path) => /\.jsonl?$/.test(path) && !NOT_A_CAPTURE.test(path))
  .toSorted()
  .map((path) => {
    const name = path.replace(/(?:\.otlp)?\.jsonl?$/, "");
    return {
      name,
      files: [path, `${name}.logs.otlp.jsonl`].map((file) => join(ROOT, file)).filter(existsSync),
      text: readFileSync(join(ROOT, path), "utf8"),
      expected: JSON.parse(readFileSync(join(ROOT, `${name}.expected.json`), "utf8")),
    };
  });

export const isPublic = ({ name }: Capture): boolean => name.startsWith("public/");

/** `pattern` is a capture's name, in which `*` stands for any part of a segment and `{a,b}` for either. */
export function isNamed({ name }: Capture, pattern: string): boolean {
  const source = pattern
    .replaceAll("*", "[^/]*")
    .replace(/\{(.*?)\}/g, (_, list) => `(?:${list.replaceAll(",", "|")})`);
  return new RegExp(`^${source}$`).test(name);
}

const checked = new Map<Capture, object[]>();

/** The lines that `check --format jsonl` prints for a capture. */
export function runsOf(capture: Capture, among: readonly Capture[] = CAPTURES) {
  if (isPublic(capture)) return check([capture]);
  if (!checked.has(capture)) {
    // A producer's scenarios share no trace or conversation, so one process reads them all.
    const scenarios = among.filter(({ name }) => dirname(name) === dirname(capture.name));
    for (const scenario of scenarios) checked.set(scenario, []);
    for (const run of check(scenarios)) checked.get(ownerOf(run, scenarios))!.push(run);
  }
  return checked.get(capture)!;
}

function ownerOf({ run }, scenarios: readonly Capture[]): Capture {
  const owners = scenarios.filter(({ text }) => text.includes(`"${run}"`));
  if (owners.length !== 1) throw new Error(`the run ${run} is in ${owners.length} captures`);
  return owners[0];
}

function check(captures: readonly Capture[]) {
  const files = captures.flatMap((capture) =>
    hasOwnLayout(capture.files[0])
      ? join(writeFiles({ "spans.json": ownLayoutToOtlp(capture.text) }), "spans.json")
      : capture.files,
  );
  const { stdout, stderr } = runCli(["check", "--rules", REFUND_RULES, "--format", "jsonl", ...files]);
  if (stderr !== "" && !stderr.startsWith("No run was found")) throw new Error(stderr);
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
