import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { CLEAN_ENV, fromRoot, RunningCollector, Sink, until } from "@railspan/testing";
import { expect, onTestFinished, test } from "vitest";

const AGENT = fromRoot("packages/cli/conformance/python-agent.py");
const rules = readFileSync(fromRoot("rules/refunds.yaml"), "utf8");

function findPython() {
  const python = process.env.RAILSPAN_TEST_PYTHON;
  if (python) return python;
  throw new Error(
    "RAILSPAN_TEST_PYTHON is not set. Point it at a Python that has opentelemetry-sdk and the OTLP " +
      "exporters for HTTP and gRPC; .ci/run shows how to create one with micromamba.",
  );
}

test.each(["http/protobuf", "grpc"])(
  "runs that the Python SDK exports by %s are judged",
  async (protocol) => {
    const python = findPython();
    const sink = await Sink.start();
    onTestFinished(() => sink.close());
    const collector = await RunningCollector.start({
      rules,
      config: "settle: 300ms",
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: sink.httpUrl },
    });
    onTestFinished(() => collector.stop("SIGKILL"));

    async function runAgent(scenario) {
      const endpoint = protocol === "grpc" ? `http://${collector.grpc}` : collector.http;
      const { stdout, stderr } = await promisify(execFile)(python, [AGENT, protocol, scenario], {
        env: { ...CLEAN_ENV, OTEL_EXPORTER_OTLP_ENDPOINT: endpoint },
        timeout: 25_000,
      });
      // The SDK logs a failed export and still exits with 0.
      expect(stderr).not.toMatch(/export/i);
      return JSON.parse(stdout);
    }

    await runAgent("clean");
    const refund = await runAgent("violating");
    const runs = (labels) => collector.total("railspan_runs_total", labels);
    await until("both runs to close", async () => (await runs()) === 2);
    expect(await runs({ service: "clean", agent: "refunds", verdict: "pass" })).toBe(1);
    expect(await runs({ service: "violating", agent: "refunds", verdict: "fail" })).toBe(1);

    await collector.stop();
    const onRefund = {
      ...refund,
      label: "fail",
      attributes: { "gen_ai.conversation.id": "conversation-violating" },
    };
    expect(sink.events.toSorted((a, b) => a.rule.localeCompare(b.rule))).toMatchObject([
      { ...onRefund, rule: "policy-before-refund" },
      { ...onRefund, rule: "refund-limit" },
    ]);
  },
);
