// Preloaded into each measured server. On SIGUSR2 it writes down the CPU time of all the process's threads.
import { writeFileSync } from "node:fs";

process.on("SIGUSR2", () => {
  const { user, system } = process.cpuUsage();
  writeFileSync(process.env.CPU_PROBE_FILE!, `${(user + system) / 1e6}\n`);
});
