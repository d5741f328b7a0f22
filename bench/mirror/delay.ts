import { setTimeout } from 'node:timers/promises';
import { connect } from '@red/core';
import { grant } from '@red/security-views';
import postgres, { type Sql } from 'postgres';
import type { Comparison } from '../suite.js';
import { startCommand } from './command-process.js';
import { randomUpdate } from './orders.js';

const transactionsPerSecond = 200;
const duration = 30;

interface Scene {
  readonly source: Sql;
  readonly sourceUrl: string;
  readonly warehouseUrl: string;
  /** Each has this many rows. */
  readonly tables: readonly string[];
  readonly rows: number;
}

/**
 * Commits 1,000 changes a second, and times how long each takes until a reader sees it in PSV. A transaction has four
 * updates and a numbered row in `ticks`. Readers see whole transactions in order, so the highest number tells what they see.
 */
export async function measureDelay({
  source,
  sourceUrl,
  warehouseUrl,
  tables,
  rows,
}: Scene): Promise<Comparison> {
  await source.unsafe('create table ticks (id int primary key)');
  await startCommand(sourceUrl, warehouseUrl, '--once').ended;
  const db = await connect(warehouseUrl);
  const reader = postgres(warehouseUrl, { max: 1, onnotice: () => {} });
  await reader.unsafe('do $$ begin create role analyst; exception when duplicate_object then null; end $$');
  for (const table of [...tables, 'ticks']) await grant(db, { role: 'analyst', table });
  await db.close();
  await reader.unsafe('set role analyst');
  const running = startCommand(sourceUrl, warehouseUrl);
  await Promise.race([running.following, running.ended]);

  const count = transactionsPerSecond * duration;
  const [committedAt, seenAt]: [number[], number[]] = [[], []];
  async function write(): Promise<number> {
    const start = performance.now();
    for (let tick = 0; tick < count; tick++) {
      const wait = start + (tick * 1000) / transactionsPerSecond - performance.now();
      if (wait > 1) await setTimeout(wait);
      const updates = [0, 1, 2, 3].map((each) =>
        randomUpdate(tables[(4 * tick + each) % tables.length] as string, rows),
      );
      await source.unsafe(`${updates.join(';')}; insert into ticks values (${tick + 1})`);
      committedAt.push(performance.now());
    }
    return (5 * count) / ((performance.now() - start) / 1000);
  }
  async function watch(): Promise<void> {
    while (seenAt.length < count) {
      const [row] = await reader`select max(id) as seen from psv.ticks`;
      while (seenAt.length < (row?.seen ?? 0)) seenAt.push(performance.now());
      await setTimeout(25);
    }
  }
  try {
    const [rate] = await Promise.all([write(), Promise.race([watch(), running.ended])]);
    const delays = seenAt
      .map((seen, tick) => (seen - (committedAt[tick] as number)) / 1000)
      .sort((left, right) => left - right);
    const share = (part: number): number => delays[Math.ceil(part * count) - 1] as number;
    return {
      work: `Delay of 99% of the changes until PSV, ${tables.length + 1} tables`,
      redSeconds: share(0.99),
      alternative: 'the limit',
      alternativeSeconds: 1,
      target: 1,
      note: `median ${share(0.5).toFixed(2)} s, at most ${share(1).toFixed(2)} s, at ${Math.round(rate)} changes a second; ${await running.stop()} MB`,
    };
  } finally {
    await Promise.all([running.stop(), reader.end()]);
  }
}
