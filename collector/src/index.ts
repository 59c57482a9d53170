export { parseAddress, StartupError } from "./address.ts";
export { type Collector, startCollector } from "./collector.ts";
export { DEFAULT_CONFIG, parseConfig } from "./config.ts";
export { createLog } from "./log.ts";
export { tuneGarbageCollector } from "./runtime.ts";
