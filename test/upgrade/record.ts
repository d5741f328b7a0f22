import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { placeOfThisProcess } from '@red/core/internal';
import { runOn } from '../support/citus-database.js';
import { postgresBinaries, startLocalPostgres } from '../support/local-postgres.js';
import { runRelease } from './run-release.js';
import { roles } from './story.js';

// Makes one of the fixtures from a release: see "Testing upgrades" in docs/contributing/testing.md.

const [release, kind] = process.argv.slice(2);
if (!['empty', 'server', 'citus'].includes(kind))
  throw new Error('Usage: record.ts RELEASE empty|server|citus');
// A knownAt is refused while it lies in the future, so the fixtures must be older than any clock that meets them.
if (!new Date().toISOString().startsWith('2025-06'))
  throw new Error("Run this under faketime '2025-06-02 12:00'.");

const distributed = kind === 'citus';
const settings = [
  'fsync=off',
  'timezone=UTC',
  ...(distributed ? ['shared_preload_libraries=citus', 'citus.node_conninfo=sslmode=disable'] : []),
];
const nodes = [];
try {
  while (nodes.length < (distributed ? 3 : 1))
    nodes.push(await startLocalPostgres(postgresBinaries(), settings));
  const [{ url }] = nodes;
  if (distributed) await formCluster(nodes.map((node) => node.url));
  for (const role of Object.values(roles)) await runOn(url, `create role ${role}`);

  const recorded = await runRelease(release, { url, distributed, empty: kind === 'empty' });
  const groups = `select logicalrelid::text as name, colocationid as group from pg_dist_partition where partmethod = 'h'`;
  const shards = distributed ? await runOn(url, groups) : [];
  const files = { sql: dump(url, shards), ...(kind !== 'empty' && { json: JSON.stringify(recorded) }) };
  for (const [ending, text] of Object.entries(files))
    writeFileSync(
      new URL(`2ef88b1/${kind}.${ending}.gz`, import.meta.url),
      gzipSync(withoutThisMachine(text)),
    );
} finally {
  for (const node of nodes) await node.stop();
}

async function formCluster(urls) {
  for (const url of urls) await runOn(url, 'create extension citus');
  const [coordinator, ...workers] = urls.map((url) => `'127.0.0.1', ${new URL(url).port}`);
  await runOn(
    urls[0],
    `select citus_set_coordinator_host(${coordinator})`,
    ...workers.map((worker) => `select citus_add_node(${worker})`),
  );
}

/** SQL that any client can run, as any role that owns the database. Each entry starts with a line of `--`. */
function dump(url, shards) {
  const args = [
    '--schema=(public|adm|tsa|psa|psb|psv|apb|apv|history)',
    '--no-owner',
    '--rows-per-insert=100',
    url,
  ];
  const text = execFileSync(join(postgresBinaries(), 'pg_dump'), args, {
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  const entries = text
    .replace(/^\\(?:un)?restrict .*\n/gm, '')
    .split(/^--\n(?=-- (?:Data for )?Name: )/m)
    .filter((entry) => !/^-- Name: (?:SCHEMA )?public;/.test(entry));
  return (distributed ? withDistribution(entries, shards) : entries).join('--\n');
}

/** pg_dump knows nothing of Citus. The release distributes these tables, and keeps its views on the coordinator. */
function withDistribution(entries, shards) {
  const step = (statement) => `-- Name: Citus\n${statement};\n`;
  const [propagated, local] = ['on', 'off'].map((value) =>
    step(`set citus.enable_ddl_propagation = ${value}`),
  );
  const firstOfGroup = new Map();
  return entries.flatMap((entry) => {
    const [, object, type, schema] = /^-- Name: (.*); Type: (.*); Schema: (.*?);/.exec(entry) ?? [];
    if (type === 'VIEW') return [local, entry, propagated];
    const shard = type === 'TABLE' && shards.find(({ name }) => name === `${schema}.${object}`);
    if (!shard) return entry;
    const partner = firstOfGroup.get(shard.group) ?? 'none';
    if (partner === 'none') firstOfGroup.set(shard.group, shard.name);
    return [
      entry,
      step(`select create_distributed_table('${shard.name}', 'bsk', colocate_with => '${partner}')`),
    ];
  });
}

/** Runs and jobs record the machine that they ran on. */
function withoutThisMachine(text) {
  if ([tmpdir(), resolve(release)].some((path) => text.includes(path)))
    throw new Error('The fixture holds a path.');
  const wholeWord = (value) => new RegExp(`(?<!\\w)${value.replace(/\W/g, '\\$&')}(?!\\w)`, 'g');
  return Object.entries(placeOfThisProcess()).reduce(
    (rest, [name, value]) => (value ? rest.replaceAll(wholeWord(value), `recorded-${name}`) : rest),
    text,
  );
}
