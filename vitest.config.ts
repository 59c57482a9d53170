import { defineConfig } from "vitest/config";

// Tests import the built packages, as users do. Many start real processes, hence the time limits.
const shared = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...shared, name: "tests", include: ["{packages/*,collector,examples}/test/**/*.test.ts"] } },
      // Reads the recorded runs and captures in ../shared.
      { test: { ...shared, name: "conformance", include: ["packages/cli/conformance/**/*.test.ts"] } },
    ],
  },
});
