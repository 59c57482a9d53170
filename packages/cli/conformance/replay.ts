import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Capture } from "./captures.ts";

/** Sends a capture's requests to a collector, in their order and at the pace at which they were recorded. */
export async function replay({ name, files, text, expected }: Capture, url: string): Promise<void> {
  const beganMs = Math.min(...timesIn(text));
  const offsetMs = Date.now() - beganMs;
  await Promise.all(
    files.map(async (file) => {
      const signal = file.endsWith(".logs.otlp.jsonl") ? "logs" : "traces";
      for (const request of readFileSync(file, "utf8").split("\n").filter(Boolean)) {
        await sleep(Math.max(0, Math.max(...timesIn(request)) + offsetMs - Date.now()));
        const response = await fetch(`${url}/v1/${signal}`, {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          // All producers use the same conversation ids, which one collector would join.
          body: request.replaceAll(expected.conversation_id, name),
        });
        const answer = await response.text();
        if (!response.ok) throw new Error(`the collector answered ${response.status} to ${file}: ${answer}`);
      }
    }),
  );
}

function timesIn(text: string): number[] {
  return [...text.matchAll(/imeUnixNano": ?"?(\d{13})/g)].map(([, ms]) => Number(ms));
}
