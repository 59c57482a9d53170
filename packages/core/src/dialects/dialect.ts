import type { Span } from "../span.ts";
import type { Observation } from "./observation.ts";

/**
 * One producer's vocabulary. It says what a single span holds and nothing more; how spans add up is
 * decided in ../trajectory. To add one, write a file in producers/ and list it in dialects.ts.
 */
export interface Dialect {
  readonly name: string;
  /** Each of its spans has an attribute that starts with one of these, so it need not be asked about others. */
  readonly prefixes?: readonly string[];
  /** What the producer's user has to do to get what is missing, as `railspan inspect` tells it. */
  readonly advice: {
    readonly content: string;
    readonly conversation: string;
  };
  /**
   * Returns undefined for a span that is not this producer's. Unless it says otherwise, a tool span
   * that ended without an error proves success.
   */
  read(span: Span): Observation | undefined;
}
