import { type Config, DEFAULT_CONFIG, parseConfig } from "@railspan/collector/config";
import { readTextFile } from "@railspan/otlp";

export async function loadConfig(path: string | undefined): Promise<Config> {
  return path === undefined ? DEFAULT_CONFIG : parseConfig(path, await readTextFile(path));
}
