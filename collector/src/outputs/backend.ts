import { lookup } from "node:dns/promises";
import { networkInterfaces } from "node:os";
import { getStringFromEnv } from "@opentelemetry/core";
import type { LogRecordExporter } from "@opentelemetry/sdk-logs";
import type { PushMetricExporter } from "@opentelemetry/sdk-metrics";
import { type Address, formatAddress, StartupError } from "../address.ts";

type ExportedSignal = "LOGS" | "METRICS";

// Loaded on demand, so that start-up pays only for the protocol in use.
const EXPORTERS = {
  "http/protobuf": {
    logs: () => import("@opentelemetry/exporter-logs-otlp-proto"),
    metrics: () => import("@opentelemetry/exporter-metrics-otlp-proto"),
  },
  "http/json": {
    logs: () => import("@opentelemetry/exporter-logs-otlp-http"),
    metrics: () => import("@opentelemetry/exporter-metrics-otlp-http"),
  },
  grpc: {
    logs: () => import("@opentelemetry/exporter-logs-otlp-grpc"),
    metrics: () => import("@opentelemetry/exporter-metrics-otlp-grpc"),
  },
};

type Protocol = keyof typeof EXPORTERS;

export interface Backend {
  readonly logs: LogRecordExporter | undefined;
  readonly metrics: PushMetricExporter | undefined;
  /** Where each signal goes, without credentials. */
  readonly description: string;
}

/**
 * The backend that the standard OTEL_EXPORTER_OTLP_* variables name. The exporters read those
 * themselves, but default to localhost, where the collector listens; so no endpoint means no exporter.
 */
export async function backendFromEnvironment(ownAddresses: readonly Address[]): Promise<Backend> {
  const logs = await targetOf("LOGS", ownAddresses);
  const metrics = await targetOf("METRICS", ownAddresses);
  return {
    logs: logs && new (await EXPORTERS[logs.protocol].logs()).OTLPLogExporter(),
    metrics: metrics && new (await EXPORTERS[metrics.protocol].metrics()).OTLPMetricExporter(),
    description: Object.entries({ findings: logs, metrics })
      .map(([what, target]) => `${what}: ${target ? `${target.host} by ${target.protocol}` : "not exported"}`)
      .join(", "),
  };
}

async function targetOf(
  signal: ExportedSignal,
  ownAddresses: readonly Address[],
): Promise<{ host: string; protocol: Protocol } | undefined> {
  const endpoint = setting(signal, "ENDPOINT");
  if (!endpoint || getStringFromEnv(`OTEL_${signal}_EXPORTER`)?.trim() === "none") return undefined;
  const { name, value: protocol } = setting(signal, "PROTOCOL") ?? { name: "", value: "http/protobuf" };
  if (!isProtocol(protocol)) {
    throw new StartupError(`${name} is "${protocol}"; expected one of ${Object.keys(EXPORTERS).join(", ")}`);
  }

  const written =
    protocol === "grpc" && !endpoint.value.includes("://") ? `https://${endpoint.value}` : endpoint.value;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new StartupError(`${endpoint.name} is not a URL that starts with http:// or https://`);
  }
  const own = await findOwnAddress(url, ownAddresses);
  if (own) {
    throw new StartupError(
      `${endpoint.name} points at this collector (${formatAddress(own)}), which would export to itself. ` +
        "Set it to your metrics and logs backend here, and to this collector only for your agents",
    );
  }
  return { host: url.host, protocol };
}

function setting(signal: ExportedSignal, key: string): { name: string; value: string } | undefined {
  for (const name of [`OTEL_EXPORTER_OTLP_${signal}_${key}`, `OTEL_EXPORTER_OTLP_${key}`]) {
    const value = getStringFromEnv(name)?.trim();
    if (value) return { name, value };
  }
  return undefined;
}

function isProtocol(name: string): name is Protocol {
  return Object.hasOwn(EXPORTERS, name);
}

const WILDCARDS = new Set(["0.0.0.0", "::"]);

async function findOwnAddress(url: URL, ownAddresses: readonly Address[]): Promise<Address | undefined> {
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const own = ownAddresses.find((address) => address.port === port);
  if (!own) return undefined;
  const targets = await ipsOf(url.hostname.replaceAll(/[[\]]/g, ""));
  const bound = WILDCARDS.has(own.host)
    ? Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address))
    : await ipsOf(own.host);
  const isBound = (ip: string): boolean =>
    bound.includes(ip) || (WILDCARDS.has(own.host) && ip.startsWith("127."));
  return targets.some((ip) => WILDCARDS.has(ip) || isBound(ip)) ? own : undefined;
}

/** A name that does not resolve yet is not this machine's. */
async function ipsOf(host: string): Promise<string[]> {
  const found = await lookup(host, { all: true }).catch(() => []);
  return found.map(({ address }) => address);
}
