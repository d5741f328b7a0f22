import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const sources = { find: /^@red\/([^/]+)(.*)$/, replacement: `${path('./packages')}/$1/src$2/index.ts` };

// Files share their worker's embedded engine, which takes seconds to start.
const shared = {
  isolate: false,
  tags: [
    {
      name: 'more-embedded',
      description: 'Suites on embedded that `npm test` leaves to `npm run test:embedded`',
    },
  ],
  // A test often waits, for a lock or a timer, so it takes three workers to keep two cores busy.
  maxWorkers: process.env.RED_TEST_CITUS_URL ? 2 : 3,
  execArgv: [
    // Node 20 on Arm checks each of PGlite's memory accesses in code, which takes a tenth of its time.
    '--no-wasm-bounds-checks',
    // V8 compiles and collects in the background, but no core is free for that. These make it do less of both.
    '--wasm-tiering-budget=20000000',
    '--interrupt-budget=1000000',
    '--max-inlined-bytecode-size-cumulative=200',
    '--no-flush-bytecode',
    '--min-semi-space-size=64',
    '--max-semi-space-size=64',
    '--initial-old-space-size=1024',
  ],
  // A busy machine can stall for seconds, so nothing gives up early.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 60_000, interval: 20 } },
};

/**
 * Vitest turns each use of an import into the call of a getter, which slows RED's code by a tenth. So Node imports the
 * packages' sources itself, except where Vitest must see them: to watch them, or to replace core for Citus.
 */
const nativeSources = process.argv.includes('run') &&
  !process.env.RED_TEST_CITUS_URL && {
    execArgv: [
      ...shared.execArgv,
      '--import',
      new URL('./test/support/register-sources.mjs', import.meta.url).href,
    ],
    server: { deps: { external: [/\/packages\/[^/]+\/src\//] } },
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

/** Random searches, examples and the files in test/ are often small but slow. */
const isSlow = (file: string): boolean =>
  file.startsWith(path('./test/')) || /(?:model|property|simulation|example)\.test\.ts$/.test(file);

/** Vitest starts with the largest files. A slow one must not run alone at the end. */
class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (isSlow(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((left, right) => rank(left) - rank(right));
  }
}

export default defineConfig({
  ...everywhere,
  test: {
    ...everywhere.test,
    ...nativeSources,
    globalSetup: ['test/support/global-setup.ts'],
    sequence: { sequencer: SlowFilesFirst },
    ...(process.env.RED_TEST_CITUS_URL && { projects: [everywhere, onCitus] }),
  },
});
