import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import postgres from 'postgres';
import { findServer } from '../test/support/find-server.js';
import type { Comparison, Suite } from './suite.js';

// Usage: npm run bench -- [suite ...] [--rows N] [--rounds N]
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rows: { type: 'string', default: '1000000' }, rounds: { type: 'string', default: '3' } },
});
const byDefault = readdirSync(new URL('suites', import.meta.url))
  .map((file) => file.replace(/\.ts$/, ''))
  .filter((name) => name !== 'huge');

// Durability stays on. The larger log keeps a checkpoint from falling into one method's time by chance.
const server = await findServer(['shared_buffers=1GB', 'max_wal_size=8GB']);
if (!server) throw new Error('The benchmark needs Postgres: set RED_TEST_DATABASE_URL or install it.');
const admin = postgres(server.url, { max: 1, onnotice: () => {} });

function report(comparison: Comparison): string {
  const { work, alternative = '', redSeconds, alternativeSeconds, target, note = '' } = comparison;
  const ratio = alternativeSeconds === undefined ? undefined : alternativeSeconds / redSeconds;
  const verdict =
    target === undefined ? '' : `${Number(target.toFixed(3))}${(ratio ?? 0) < target ? ', missed' : ''}`;
  const times = [redSeconds, alternativeSeconds].map((time) => time && `${time.toPrecision(3)} s`);
  return `| ${[work, times[0], alternative, times[1], ratio?.toPrecision(3), verdict, note].join(' | ')} |`;
}

try {
  const [version] = await admin`show server_version`;
  console.log(
    `${cpus().length} cores (${process.arch}), Node ${process.version}, Postgres ${version?.server_version}`,
  );
  console.log('\n| Work | RED | Alternative | Its time | Times as fast | Target | Note |');
  console.log('|---|---|---|---|---|---|---|');
  for (const name of positionals.length > 0 ? positionals : byDefault) {
    const { default: suite }: { default: Suite } = await import(`./suites/${name}.ts`);
    const database = `red_bench_${process.pid}`;
    const folder = mkdtempSync(join(tmpdir(), 'red-bench-'));
    await admin`create database ${admin(database)} template template0 encoding 'UTF8'`;
    try {
      const url = Object.assign(new URL(server.url), { pathname: `/${database}` }).href;
      const comparisons = await suite({
        url,
        folder,
        rows: Number(values.rows),
        rounds: Number(values.rounds),
      });
      for await (const comparison of comparisons) console.log(report(comparison));
    } catch (error) {
      console.error(`The suite ${name} failed.`, error);
      process.exitCode = 1;
    } finally {
      await admin`drop database ${admin(database)} with (force)`;
      rmSync(folder, { recursive: true });
    }
  }
} finally {
  await admin.end();
  await server.stop();
}
