import type { RunReport } from "@railspan/core";
import { escapeUTF8 } from "entities";
import { type Format, plain } from "./format.ts";
import { describeRun } from "./run-text.ts";

/** One test case for each run. An unknown is an error, because a skipped test would read as green. */
export function junitFormat(): Format {
  const cases: string[] = [];
  return {
    run(report) {
      cases.push(toCase(report));
      return "";
    },
    end({ fail, unknown }) {
      const counts = `name="railspan" tests="${cases.length}" failures="${fail}" errors="${unknown}"`;
      const suite = `  <testsuite ${counts}>\n${cases.join("")}  </testsuite>\n`;
      return `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${counts}>\n${suite}</testsuites>\n`;
    },
  };
}

function toCase(report: RunReport): string {
  const { id, agent, service, verdict, findings } = report;
  const opening = `    <testcase classname="${attribute(agent ?? (service || "railspan"))}" name="${attribute(id)}"`;
  if (findings.length === 0) return `${opening}/>\n`;
  const detail = escapeUTF8(describeRun(report, (_style, text) => text));
  const ruleIds = new Set(
    findings.filter((finding) => finding.verdict === verdict).map(({ rule }) => rule.id),
  );
  const tag = { pass: "system-out", fail: "failure", unknown: "error" }[verdict];
  const summary =
    verdict === "pass" ? "" : ` type="${verdict}" message="${attribute([...ruleIds].join(", "))}"`;
  return `${opening}>\n      <${tag}${summary}>${detail}</${tag}>\n    </testcase>\n`;
}

function attribute(text: string): string {
  return escapeUTF8(plain(text));
}
