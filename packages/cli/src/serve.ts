import { createLog, parseAddress, startCollector, tuneGarbageCollector } from "@railspan/collector";
import { untilStopped } from "./listening.ts";
import { loadConfig } from "./load-config.ts";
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
  const config = await loadConfig(options.config);
  const log = createLog(options.logLevel);
  if (options.data !== undefined)
    log.warn("--data is not used: state is kept in memory and does not survive a restart");
  const collector = await untilStopped(() => {
    const addresses = {
      http: parseAddress(options.http),
      grpc: parseAddress(options.grpc),
      admin: parseAddress(options.admin),
    };
    return startCollector({ rules, config, addresses, log });
  });
  log.info("stopping");
  await collector.close();
  // An exporter that is still retrying a dead backend would keep the process alive.
  setTimeout(() => process.exit(), 500).unref();
}
