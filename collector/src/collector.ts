import type { RuleSet } from "@railspan/core";
import type { Logger } from "pino";
import { type Address, formatAddress, type Listener } from "./address.ts";
import { listenAdmin } from "./admin.ts";
import type { Config } from "./config.ts";
import { backendFromEnvironment } from "./outputs/backend.ts";
import { Pipeline } from "./pipeline.ts";
import { listenGrpc } from "./receivers/grpc.ts";
import { listenHttp } from "./receivers/http.ts";
import type { ReceiverOptions } from "./receivers/intake.ts";

export interface CollectorOptions {
  readonly rules: RuleSet;
  readonly config: Config;
  readonly addresses: Readonly<Record<"http" | "grpc" | "admin", Address>>;
  readonly log: Logger;
}

export interface Collector {
  /** Stops receiving, judges what it has, and sends what is left. */
  close(): Promise<void>;
}

export async function startCollector({
  rules,
  config,
  addresses,
  log,
}: CollectorOptions): Promise<Collector> {
  const backend = await backendFromEnvironment(Object.values(addresses));
  const pipeline = new Pipeline(rules, config, backend, log);
  const receiving: ReceiverOptions = {
    intake: (signal, encoding, body) => pipeline.take(signal, encoding, body),
    refuse: (error) => pipeline.refuse(error),
    maxRequestBytes: config.maxRequestBytes,
  };
  let isReady = false;
  const listeners: Listener[] = [];

  async function close(): Promise<void> {
    isReady = false;
    await Promise.all(listeners.map((listener) => listener.close()));
    await pipeline.close();
  }

  try {
    listeners.push(await listenHttp(addresses.http, receiving));
    listeners.push(await listenGrpc(addresses.grpc, receiving));
    const prometheusText = (): Promise<string> => pipeline.outputs.prometheusText();
    listeners.push(await listenAdmin(addresses.admin, { isReady: () => isReady, prometheusText }));
  } catch (error) {
    await close();
    throw error;
  }
  isReady = true;
  const [http, grpc, admin] = listeners.map(({ address }) => formatAddress(address));
  log.info({ http, grpc, admin, rules: rules.rules.length, backend: backend.description }, "listening");
  return { close };
}
