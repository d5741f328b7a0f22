import type { KnipConfig } from 'knip';

/**
 * Only the public entries are entries here. So an export of `src/internal/index.ts` that no other package, test or
 * benchmark imports is reported like any other.
 */
const packageWith = (...entries: string[]) => ({
  entry: ['src/index.ts', 'test/**/*.test.ts', ...entries],
  project: ['{src,test}/**/*.ts'],
});

export default {
  workspaces: {
    '.': {
      entry: [
        'bench/suites/*.ts',
        'bench/*/*-process.ts',
        'examples/*.ts',
        'test/**/*.child.ts',
        'test/types/*.ts',
        'test/upgrade/record.ts',
        'test/support/{register-sources,source-hooks}.mjs',
        // vitest.config.ts names these only where a Citus cluster is given.
        'test/support/{citus-setup,distributed-core}.ts',
      ],
      project: ['{bench,examples,scripts,test}/**/*.ts'],
      // test/installed-packages.test.ts runs these by their paths, and writes that file.
      ignoreDependencies: ['jest', 'pnpm'],
      ignoreUnresolved: ['./load-every-source.cjs'],
    },
    'packages/*': packageWith(),
    // bin/red.js imports the build of this entry.
    'packages/cli': packageWith('src/internal/index.ts'),
    'packages/connectors': packageWith('src/{influxdb,mongodb,mysql}/index.ts'),
    'packages/historisation': packageWith('src/load/skip/red-hash-worker.ts'),
    'packages/core': packageWith('src/drizzle/index.ts'),
  },
  ignoreIssues: {
    // The root's dependencies repeat the packages', for an install from git. test/package-layout.test.ts compares them.
    'package.json': ['dependencies'],
    // The packages import each other as optional peers, which keeps package managers from asking a registry for them.
    'packages/*/package.json': ['optionalPeerDependencies'],
  },
  // Programs of the system that the tests start.
  ignoreBinaries: ['mariadb', 'mariadb-install-db', 'openssl', 'pg_dump', 'psql'],
} satisfies KnipConfig;
