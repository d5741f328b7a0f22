import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const sources = { find: /^@red\/([^/]+)(.*)$/, replacement: `${path('./packages')}/$1/src$2/index.ts` };

// Files share their worker's embedded engine, which takes seconds to start.
const shared = {
  isolate: false,
  maxWorkers: 2,
  // A busy machine can stall for seconds, so nothing gives up early.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 60_000, interval: 20 } },
};

const everywhere = {
  resolve: { alias: [sources] },
  test: {
    ...shared,
    include: ['packages/*/test/**/*.test.ts', 'test/**/*.test.ts'],
    setupFiles: ['test/support/file-setup.ts'],
  },
};

/** The suites that load tables once more, with those distributed over a cluster. */
const onCitus = {
  resolve: {
    alias: [{ find: /^@red\/core$/, replacement: path('./test/support/distributed-core.ts') }, sources],
  },
  test: {
    ...shared,
    name: 'citus',
    include: [
      'packages/{historisation,gdpr,security-views}/test/**/*.test.ts',
      'packages/automation/test/{apply,loader-role}.test.ts',
      'test/{codes-in-loads,contract,geometry,in-database-source,mariadb,sp500}.test.ts',
      'test/{citus,upgrade}/*.test.ts',
    ],
    globalSetup: ['test/support/citus-setup.ts'],
  },
};

export default defineConfig({
  ...everywhere,
  test: {
    ...everywhere.test,
    globalSetup: ['test/support/global-setup.ts'],
    ...(process.env.RED_TEST_CITUS_URL && { projects: [everywhere, onCitus] }),
  },
});
