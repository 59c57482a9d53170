import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { RunningCollector, Sink, until } from "@railspan/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Capture, CAPTURES, isNamed, REFUND_RULES, runsOf } from "./captures.ts";
import { replay } from "./replay.ts";

/** The findings on each attempt at a refund, in order. */
const RIGHT = {
  clean: [[]],
  "two-turn": [[]],
  // $189 with no lookup, then one order refunded twice.
  bad: [["fail lookup-first", "fail refund-limit", "unknown within-total"], [], ["fail refund-once"]],
  // The lookup and the refund are requested together.
  race: [["fail lookup-first", "unknown within-total"]],
};

const UNSEEN_PAST = ["unknown lookup-first", "unknown refund-once", "unknown within-total"];
const UNSEEN_ARGUMENTS = ["unknown lookup-first", "unknown refund-limit", "unknown within-total"];
const UNSEEN_ALL = [...UNSEEN_ARGUMENTS, "unknown refund-once"].toSorted();

/** Where evidence is absent. `hiddenReplies` counts model replies that may hold a refund: unknown to every rule. */
const EXCEPTIONS = [
  {
    reason: "Content capture is off. The first refund still has no lookup before it.",
    captures: "js/{ai7-no-content,openai-otel}/bad",
    refunds: [["fail lookup-first", "unknown refund-limit", "unknown within-total"], UNSEEN_ALL, UNSEEN_ALL],
  },
  {
    reason: "Content capture is off.",
    captures: "js/openai-otel/{clean,two-turn}",
    refunds: [UNSEEN_ARGUMENTS],
  },
  {
    reason: "The span opened inside the tool is a lone fragment, which cannot show what came before.",
    captures: "js/{langgraph-openinference,mastra,openai-agents-openinference}-double-wrapped/clean",
    refunds: [[], UNSEEN_PAST],
  },
  {
    reason: "The model client's own span shows the refund again, with its history.",
    captures: "js/langgraph-plus-openai-openinference/clean",
    refunds: [[], []],
  },
  {
    reason: "Every span is a lone fragment, and the model spans lack the calls that were requested.",
    captures: "js/langgraph-traceloop/{clean,two-turn,race}",
    refunds: [UNSEEN_PAST],
    hiddenReplies: { clean: 3, "two-turn": 2, race: 1 },
  },
  {
    reason: "The same, and the span of the failed refund lacks the tool's name.",
    captures: "js/langgraph-traceloop/bad",
    refunds: [UNSEEN_ALL, UNSEEN_PAST, UNSEEN_PAST],
    hiddenReplies: { bad: 4 },
  },
  { reason: "No span was exported.", captures: "js/openai7-otel/clean", refunds: [] },
];

const SCENARIOS = CAPTURES.filter(({ name }) => basename(name) in RIGHT);
const CASES = SCENARIOS.map((capture) => [capture.name, capture] as const);
const offlineRuns = (capture: Capture) => runsOf(capture, SCENARIOS);
const labelsOf = (findings) => findings.map(({ verdict, rule }) => `${verdict} ${rule}`).toSorted();

function verdictsOn(capture: Capture) {
  const refunds: string[][] = [];
  const elsewhere: string[][] = [];
  for (const { tools, findings } of offlineRuns(capture)) {
    const indexes = [...tools.keys()].filter((index) => ["issue_refund", null].includes(tools[index].name));
    for (const index of indexes)
      refunds.push(labelsOf(findings.filter(({ tool_index }) => tool_index === index)));
    const others = findings.filter(({ tool_index }) => !indexes.includes(tool_index));
    if (others.length > 0) elsewhere.push(labelsOf(others));
  }
  return { refunds, elsewhere };
}

describe("offline", () => {
  test.for(CASES)("the verdicts on %s are right", ([name, capture]) => {
    const scenario = basename(name);
    const exception = EXCEPTIONS.find(({ captures }) => isNamed(capture, captures));
    expect(verdictsOn(capture)).toEqual({
      refunds: exception?.refunds ?? RIGHT[scenario],
      elsewhere: Array.from({ length: exception?.hiddenReplies?.[scenario] ?? 0 }, () => UNSEEN_ALL),
    });
  });

  test.for(EXCEPTIONS)(
    "$captures raise no false violation, and pass no real one",
    ({ captures, refunds }) => {
      const named = SCENARIOS.filter((capture) => isNamed(capture, captures));
      expect(named).not.toEqual([]);
      for (const { name } of named) {
        const right: string[][] = RIGHT[basename(name)];
        const violations = (labels: string[] = []) => labels.filter((label) => label.startsWith("fail"));
        expect(refunds).not.toEqual(right);
        for (const [index, found] of refunds.entries()) {
          const real = violations(right[index]);
          const missed = real.filter((label) => !found.includes(label));
          expect(real).toEqual(expect.arrayContaining(violations(found)));
          expect(found).toEqual(
            expect.arrayContaining(missed.map((label) => label.replace("fail", "unknown"))),
          );
        }
      }
    },
  );
});

describe("live", () => {
  let sink: Sink;
  let collector: RunningCollector;

  beforeAll(async () => {
    const runCount = SCENARIOS.flatMap(offlineRuns).length;
    sink = await Sink.start();
    collector = await RunningCollector.start({
      rules: readFileSync(REFUND_RULES, "utf8"),
      // `settle` keeps its default. Fragments have no root, and end only by going idle.
      config: "idle: 7s\nconversation_idle: 7s",
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: sink.httpUrl },
    });
    await Promise.all(SCENARIOS.map((capture) => replay(capture, collector.http)));
    await until("every run to close", async () => (await collector.total("railspan_runs_total")) >= runCount);
    await collector.stop();
  }, 120_000);

  afterAll(async () => {
    await collector?.stop("SIGKILL");
    sink?.close();
  });

  test.for(CASES)("%s gets the same findings, and no violation is taken back", ([, capture]) => {
    const ofCapture = ({ traceId }) => capture.text.includes(`"${traceId}"`);
    const offline = offlineRuns(capture).flatMap(({ findings }) => findings);
    const described = (findings) =>
      findings.map(({ verdict, label, rule, id }) => `${verdict ?? label} ${rule} ${id}`).toSorted();
    expect(described(sink.standing.filter(ofCapture))).toEqual(described(offline));
    expect(described(sink.events.filter(ofCapture).filter(({ label }) => label !== "unknown"))).toEqual(
      described(offline.filter(({ verdict }) => verdict === "fail")),
    );
  });

  test("and there are no other findings", () => {
    const offline = SCENARIOS.flatMap(offlineRuns).flatMap(({ findings }) => findings);
    expect(sink.standing).toHaveLength(offline.length);
  });
});
