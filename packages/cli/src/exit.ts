import { once } from "node:events";
import { StartupError } from "@railspan/collector/address";
import { InvalidFileError } from "@railspan/core";
import { UnreadableFileError } from "@railspan/otlp";

export const EXIT = {
  passed: 0,
  failed: 1,
  badInput: 2,
  /** Nothing failed, but something is unknown or no run was found. */
  undecided: 3,
} as const;

/** The user's input is at fault, and the message says how. */
export class UsageError extends Error {}

/** Says what went wrong. Whatever it is, the exit code must not read as "a run failed". */
export function exitWith(error: unknown): void {
  const isExpected = [UsageError, InvalidFileError, UnreadableFileError, StartupError].some(
    (type) => error instanceof type,
  );
  console.error(isExpected && error instanceof Error ? error.message : error);
  process.exitCode = EXIT.badInput;
}

export function stopSignal(): Promise<unknown> {
  return Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
}
