import { setFlagsFromString } from "node:v8";

/**
 * For a process that is a collector and nothing else. Nearly all it allocates dies with its request.
 * V8 notices the little that does not, starts allocating all such objects in the old generation, and
 * so keeps whole runs alive through them. That doubles the CPU per span.
 */
export function tuneGarbageCollector(): void {
  setFlagsFromString("--no-allocation-site-pretenuring");
  // Minor collections are then too short to gain from threads, which only spin.
  setFlagsFromString("--no-parallel-scavenge");
}
