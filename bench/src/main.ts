// Spans per CPU-second of the collector and of a server that only decodes, side by side.
// `npm run bench -- WORD` runs the workloads whose name holds WORD.
import { cpus } from "node:os";
import { type Server, startBaseline, startCollector } from "./servers.ts";
import { LONG_RUNS, SHORT_RUNS, type Traffic, trafficOf, workloads } from "./workloads.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const WARM_UP_SHARE = 0.15;

async function spansPerCpuSecond(server: Server, warmUp: Traffic, traffic: Traffic): Promise<number> {
  await server.measure(warmUp);
  const seconds = await server.measure(traffic);
  await server.stop();
  return traffic.spanCount / seconds;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]!;
const thousands = (value: number): string => `${Math.round(value / 1000)}k`;
const printRow = (name: string, ...cells: string[]): void =>
  console.log(name.padEnd(32) + cells.map((cell) => cell.padStart(11)).join(""));

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
console.log(
  `Spans per CPU-second with the 12 airline rules, OTLP/HTTP protobuf, median of ${ROUNDS} rounds\n`,
);
printRow("airline runs", "bytes/span", "baseline", "collector", "ratio");

const rates = new Map<string, number>();
for (const workload of workloads().filter(({ name }) => name.includes(process.argv[2] ?? ""))) {
  const warmUp = trafficOf(workload, "warm-up", WARM_UP_SHARE * workload.spanCount);
  const traffic = trafficOf(workload, "measured", workload.spanCount);
  const baseline: number[] = [];
  const collector: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    baseline.push(
      await spansPerCpuSecond(
        await startBaseline(workload.rendering.messages === "history"),
        warmUp,
        traffic,
      ),
    );
    collector.push(await spansPerCpuSecond(await startCollector(), warmUp, traffic));
  }
  const bytes = traffic.requests.reduce((sum, request) => sum + request.length, 0) / traffic.spanCount;
  const ratio = median(collector) / median(baseline);
  printRow(
    workload.name,
    bytes.toFixed(0),
    thousands(median(baseline)),
    thousands(median(collector)),
    `${ratio.toFixed(2)}x`,
  );
  rates.set(workload.name, median(collector));
}

const [short, long] = [rates.get(SHORT_RUNS), rates.get(LONG_RUNS)];
if (short && long)
  console.log(`\nA step of a 10,000-step run costs ${(short / long).toFixed(2)}x one of a 100-step run.`);
