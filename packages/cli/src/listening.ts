import { once } from "node:events";
import { StartupError } from "@railspan/collector";
import { UsageError } from "./exit.ts";

/** Starts a server, and hands it back to be closed once the process is told to stop. */
export async function untilStopped<Server>(start: () => Promise<Server>): Promise<Server> {
  const stopped = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  try {
    const server = await start();
    await stopped;
    return server;
  } catch (error) {
    throw error instanceof StartupError ? new UsageError(error.message) : error;
  }
}
