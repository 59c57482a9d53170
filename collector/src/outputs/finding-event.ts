import { TraceFlags } from "@opentelemetry/api";
import { SeverityNumber } from "@opentelemetry/api-logs";
import { millisToHrTime } from "@opentelemetry/core";
import type { Resource } from "@opentelemetry/resources";
import type { ReadableLogRecord } from "@opentelemetry/sdk-logs";
import type { Finding, FindingChange, Severity } from "@railspan/core";

const EVENT_NAME = "gen_ai.evaluation.result";
export const SCOPE = { name: "railspan" };
const MAX_NAME_LENGTH = 256;

export type Level = "info" | "warn" | "error";

const LEVEL_OF_SEVERITY: Record<Severity, Level> = { info: "info", warning: "warn", critical: "error" };
const SEVERITY_NUMBERS = {
  info: SeverityNumber.INFO,
  warn: SeverityNumber.WARN,
  error: SeverityNumber.ERROR,
};

/** Only a standing violation of a rule that can fail a run is loud enough to page on. */
export function levelOf(change: FindingChange, { rule, verdict }: Finding): Level {
  const alerts = change !== "retracted" && verdict === "fail" && rule.kind !== "efficiency";
  return alerts ? LEVEL_OF_SEVERITY[rule.severity] : "info";
}

export function labelOf(change: FindingChange, finding: Finding): "fail" | "unknown" | "retracted" {
  return change === "retracted" ? change : finding.verdict;
}

export function messageOf(change: FindingChange, finding: Finding): string {
  return change === "retracted" ? `Retracted after a late span: ${finding.message}` : finding.message;
}

export function toEvent(
  change: FindingChange,
  finding: Finding,
  resource: Resource,
  slices: readonly string[],
): ReadableLogRecord {
  const { rule, run } = finding;
  const level = levelOf(change, finding);
  const message = messageOf(change, finding);
  const time = millisToHrTime(Date.now());
  const attributes: Record<string, string | boolean> = {
    // Some backends drop the record's own event name.
    "event.name": EVENT_NAME,
    "gen_ai.evaluation.name": rule.id,
    "gen_ai.evaluation.score.label": labelOf(change, finding),
    "gen_ai.evaluation.explanation": message,
    "railspan.finding.id": finding.id,
    "railspan.rule.kind": rule.kind,
    "railspan.rule.severity": rule.severity,
  };
  const setName = (key: string, value: string | undefined): void => {
    if (value) attributes[key] = value.slice(0, MAX_NAME_LENGTH);
  };
  if (change === "revised") attributes["railspan.finding.revised"] = true;
  if (rule.description) attributes["railspan.rule.description"] = rule.description;
  setName("railspan.unknown.reason", finding.reason);
  setName("railspan.service", run.service);
  setName("gen_ai.agent.name", run.agent);
  setName("gen_ai.conversation.id", run.conversationId);
  setName("gen_ai.tool.name", finding.tool);
  for (const [index, key] of slices.entries()) setName(key, run.slices[index]);

  return {
    eventName: EVENT_NAME,
    hrTime: time,
    hrTimeObserved: time,
    spanContext: { traceId: finding.traceId, spanId: finding.spanId, traceFlags: TraceFlags.SAMPLED },
    severityNumber: SEVERITY_NUMBERS[level],
    severityText: level.toUpperCase(),
    body: message,
    attributes,
    droppedAttributesCount: 0,
    resource,
    instrumentationScope: SCOPE,
  };
}
