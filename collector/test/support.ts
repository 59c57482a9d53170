import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { Client, credentials } from "@grpc/grpc-js";
import { asIs, RunningCollector, Sink } from "@railspan/testing";
import { onTestFinished } from "vitest";

export const RULES = `rules:
  - { id: no-export, kind: safety, description: Tables stay put., forbid: { tool: export_table } }
  - { id: lookup-first, kind: path, each: { tool: refund }, requires: { tool: lookup, same: [args.order] } }
  - { id: small-refunds, kind: safety, each: { tool: refund }, assert: "!has(args.amount) || args.amount < 50" }
  - { id: think-less, kind: efficiency, forbid: { tool: think } }
`;
export const QUICK = "settle: 300ms\n";

export async function startCollector(options = {}) {
  const collector = await RunningCollector.start({ rules: RULES, config: QUICK, ...options });
  onTestFinished(() => collector.stop("SIGKILL"));
  return collector;
}

export async function startWithSink(protocol = "http/protobuf", { env, ...options } = {}) {
  const sink = await Sink.start();
  onTestFinished(() => sink.close());
  const endpoint = protocol === "grpc" ? sink.grpcUrl : sink.httpUrl;
  const otel = {
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_METRIC_EXPORT_INTERVAL: "200",
  };
  return { sink, collector: await startCollector({ env: { ...otel, ...env }, ...options }) };
}

/** With `chunked`, the body goes in two writes and without a length. */
export function post(url, body, headers, { method = "POST", chunked = false } = {}) {
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, agent: false }, (response) => {
      buffer(response).then(
        (bytes) => resolve({ status: response.statusCode, headers: response.headers, body: bytes }),
        reject,
      );
    });
    outgoing.on("error", reject);
    if (chunked) outgoing.write(body.subarray(0, 10));
    outgoing.end(chunked ? body.subarray(10) : body);
  });
}

export function callGrpc(address, body, { service = "trace.v1.TraceService", gzip = false } = {}) {
  const client = new Client(address, credentials.createInsecure(), {
    "grpc.default_compression_algorithm": gzip ? 2 : 0,
  });
  return new Promise((resolve) => {
    client.makeUnaryRequest(
      `/opentelemetry.proto.collector.${service}/Export`,
      asIs,
      asIs,
      body,
      (error, response) => {
        client.close();
        resolve({ code: error?.code ?? 0, details: error?.details, body: response });
      },
    );
  });
}
