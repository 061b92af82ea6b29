import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages,apps}/*/src/**/*.test.ts", "{examples,scripts,test}/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    setupFiles: process.env.PURSER_TEST_REDIS ? ["test/redis/count-touches.ts"] : [],
    // Built code runs as Node loads it, so that a test and the processes that it starts see the same modules.
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Modules load once for each worker, not for each file, so a test must undo what it changes in its process.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    maxWorkers: 3,
  },
});
