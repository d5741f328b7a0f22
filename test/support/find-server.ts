import { spawnSync } from 'node:child_process';
import { postgresBinaries, type Server, startLocalPostgres } from './local-postgres.js';

/** `RED_TEST_DATABASE_URL`, else Testcontainers where Docker runs, else local Postgres binaries. */
export async function findServer(settings: readonly string[] = []): Promise<Server | undefined> {
  const url = process.env.RED_TEST_DATABASE_URL;
  if (url) return { url, stop: async () => {} };

  if (spawnSync('docker', ['info'], { stdio: 'ignore', timeout: 10_000 }).status === 0) {
    const { PostgreSqlContainer } = await import('@testcontainers/postgresql');
    const container = await new PostgreSqlContainer('postgres:15')
      .withCommand(['postgres', ...settings.flatMap((setting) => ['-c', setting])])
      .start();
    return { url: container.getConnectionUri(), stop: async () => void (await container.stop()) };
  }

  const binaries = postgresBinaries();
  return binaries ? startLocalPostgres(binaries, settings) : undefined;
}
