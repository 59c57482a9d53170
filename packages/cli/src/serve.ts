import { once } from "node:events";
import {
  createLog,
  DEFAULT_CONFIG,
  parseAddress,
  parseConfig,
  StartupError,
  startCollector,
  tuneGarbageCollector,
} from "@railspan/collector";
import { readTextFile } from "@railspan/otlp";
import { UsageError } from "./exit.ts";
import { loadRules } from "./load-rules.ts";

export interface ServeOptions {
  readonly rules: readonly string[];
  readonly config?: string;
  readonly data?: string;
  readonly http: string;
  readonly grpc: string;
  readonly admin: string;
  readonly logLevel: string;
}

export async function serve(options: ServeOptions): Promise<void> {
  tuneGarbageCollector();
  const rules = await loadRules(options.rules);
  const config =
    options.config === undefined
      ? DEFAULT_CONFIG
      : parseConfig(options.config, await readTextFile(options.config));
  const log = createLog(options.logLevel);
  if (options.data !== undefined)
    log.warn("--data is not used: state is kept in memory and does not survive a restart");
  try {
    const addresses = {
      http: parseAddress(options.http),
      grpc: parseAddress(options.grpc),
      admin: parseAddress(options.admin),
    };
    const stopped = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
    const collector = await startCollector({ rules, config, addresses, log });
    await stopped;
    log.info("stopping");
    await collector.close();
  } catch (error) {
    throw error instanceof StartupError ? new UsageError(error.message) : error;
  }
  // An exporter that is still retrying a dead backend would keep the process alive.
  setTimeout(() => process.exit(), 500).unref();
}
