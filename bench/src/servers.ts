import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { fromRoot, RunningCollector, Sink, until, writeFiles } from "@railspan/testing";
import type { Traffic } from "./workloads.ts";

const PROBE = ["--import", new URL("cpu-probe.js", import.meta.url).href];
const CONNECTIONS = 2;
const CLOSE_TIMEOUT_MS = 120_000;

export interface Server {
  /** Sends the traffic, waits until it is dealt with, and returns the CPU seconds that took. */
  measure(traffic: Traffic): Promise<number>;
  stop(): Promise<void>;
}

export async function startBaseline(parsesMessages: boolean): Promise<Server> {
  const probeFile = newProbeFile();
  const script = fileURLToPath(new URL("baseline-server.js", import.meta.url));
  const server = spawn(
    process.execPath,
    [...PROBE, script, ...(parsesMessages ? ["--parse-messages"] : [])],
    {
      env: { CPU_PROBE_FILE: probeFile },
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  const { port }: { port: number } = JSON.parse(String(await once(server.stdout, "data")));
  return {
    measure: (traffic) => cpuSecondsOf(server, probeFile, () => send(`http://127.0.0.1:${port}`, traffic)),
    stop: async () => void server.kill(),
  };
}

/** The whole collector, with default settings and a backend to export to. */
export async function startCollector(): Promise<Server> {
  const probeFile = newProbeFile();
  const sink = await Sink.start();
  const collector = await RunningCollector.start({
    rules: readFileSync(fromRoot("rules/airline.yaml"), "utf8"),
    env: { CPU_PROBE_FILE: probeFile, OTEL_EXPORTER_OTLP_ENDPOINT: sink.httpUrl },
    nodeOptions: [...PROBE, ...(process.env.BENCH_NODE_OPTIONS?.split(" ") ?? [])],
  });
  let runCount = 0;
  async function sendAndSettle(traffic: Traffic): Promise<void> {
    await send(collector.http, traffic);
    runCount += traffic.runCount;
    // Closing runs and exporting are part of the cost. Polling is not, so it is kept rare.
    const isDone = async (): Promise<boolean> => {
      await sleep(2200);
      const [runs, violations] = [
        await collector.total("railspan_runs_total"),
        await collector.total("railspan_violations_total"),
      ];
      return runs === runCount && sink.events.length >= violations;
    };
    await until("every run to close", isDone, CLOSE_TIMEOUT_MS);
  }
  return {
    measure: (traffic) => cpuSecondsOf(collector.process, probeFile, () => sendAndSettle(traffic)),
    async stop() {
      await collector.stop();
      sink.close();
    },
  };
}

function newProbeFile(): string {
  return join(writeFiles({}), "cpu");
}

async function cpuSecondsOf(
  server: ChildProcess,
  probeFile: string,
  work: () => Promise<void>,
): Promise<number> {
  const read = async (): Promise<number> => {
    writeFileSync(probeFile, "");
    server.kill("SIGUSR2");
    return Number(await until("the CPU probe", () => readFileSync(probeFile, "utf8")));
  };
  const before = await read();
  await work();
  return (await read()) - before;
}

async function send(url: string, { requests }: Traffic): Promise<void> {
  const queue = requests.values();
  async function connection(): Promise<void> {
    for (const body of queue) {
      const response = await fetch(`${url}/v1/traces`, {
        method: "POST",
        headers: { "Content-Type": "application/x-protobuf" },
        body,
      });
      await response.arrayBuffer();
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
}
