import { destination, type Logger, pino, stdTimeFunctions } from "pino";

const MAX_BUFFERED_BYTES = 16 * 1024 * 1024;
/** Each write wakes another thread, which costs more than making the line did. */
const WRITE_BYTES = 16_000;
const FLUSH_MS = 50;

/** JSON lines on standard output, buffered so that a slow reader never holds up spans. */
export function createLog(level: string): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({
      sync: false,
      minLength: WRITE_BYTES,
      periodicFlush: FLUSH_MS,
      maxLength: MAX_BUFFERED_BYTES,
    }),
  );
}
