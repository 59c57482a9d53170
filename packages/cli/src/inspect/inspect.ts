import { compileRules } from "@railspan/core";
import { EXIT, UsageError } from "../exit.ts";
import { judgeFiles, NO_RUN_FOUND } from "../judge-files.ts";
import { loadConfig } from "../load-config.ts";
import { print } from "../print.ts";
import type { ListenOptions } from "./listen.ts";
import { NO_RUN_ADVICE, RunPrinter } from "./run-printer.ts";

export interface InspectOptions extends ListenOptions {
  readonly listen?: boolean;
  readonly config?: string;
}

/** Prints each run in full, and returns the exit code. */
export async function inspect(files: readonly string[], options: InspectOptions): Promise<number> {
  if (files.length > 0 === (options.listen ?? false)) throw new UsageError("give either files or --listen");
  const config = await loadConfig(options.config);
  const rules = compileRules([]);
  const printer = new RunPrinter(rules.pricing);
  if (options.listen) {
    await (await import("./listen.ts")).listen(options, rules, config, printer);
    return EXIT.passed;
  }
  let isEmpty = true;
  for await (const report of judgeFiles(files, rules, config)) {
    isEmpty = false;
    await print(printer.describe(report));
  }
  if (isEmpty) console.error(`${NO_RUN_FOUND}\n${NO_RUN_ADVICE}`);
  return isEmpty ? EXIT.undecided : EXIT.passed;
}
