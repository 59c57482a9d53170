import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CLEAN_ENV, fromRoot, RunningCollector, until } from "@railspan/testing";
import { expect, onTestFinished, test } from "vitest";

const RULES = "rules: [{ id: no-export, kind: safety, forbid: { tool: export_table } }]";
const SCRIPT = `agent("support", () => tool("export_table", () => "rows")())();`;
const IMPORT = 'import { agent, setup, tool } from "railspan";';

function node(type, code, env = {}) {
  return promisify(execFile)(process.execPath, [`--input-type=${type}`, "-e", code], {
    cwd: fromRoot(""),
    env: { ...CLEAN_ENV, ...env },
  });
}

test("one call sets it up, and a short script's spans arrive before it exits by itself", async () => {
  const collector = await RunningCollector.start({ rules: RULES, config: "settle: 100ms" });
  onTestFinished(() => collector.stop());
  await node("module", `${IMPORT} setup({ service: "esm", endpoint: "${collector.http}" }); ${SCRIPT}`);
  await node("commonjs", `const { agent, setup, tool } = require("railspan"); setup(); ${SCRIPT}`, {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.http,
    OTEL_SERVICE_NAME: "cjs",
  });
  await until(
    "both runs",
    async () => (await collector.total("railspan_runs_total", { verdict: "fail" })) === 2,
  );
  for (const service of ["esm", "cjs"])
    expect(await collector.total("railspan_violations_total", { service, agent: "support" })).toBe(1);
});

test("with the collector down, the script succeeds and warns", async () => {
  const collector = await RunningCollector.start({ rules: RULES });
  await collector.stop();
  const { stderr } = await node("module", `${IMPORT} setup({ endpoint: "${collector.http}" }); ${SCRIPT}`, {
    OTEL_EXPORTER_OTLP_TIMEOUT: "200",
  });
  expect(stderr).toContain("Spans could not be sent");
});

test("without a provider the wrappers only call through, and a second set-up is refused", async () => {
  expect((await node("module", `${IMPORT} console.log(tool("t", () => "result")());`)).stdout).toBe(
    "result\n",
  );
  await expect(node("module", `${IMPORT} setup(); setup();`)).rejects.toThrow("already registered");
});
