import { renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineWarehouse, startWorker } from '@red/automation';
import { defineTable } from '@red/core';
import { onTestFinished, vi } from 'vitest';
import { scratchFile, scratchFolder } from '../../../../test/support/adapters.js';

export const customerDefinition = {
  name: 'customer',
  key: ['id'],
  columns: { id: 'text', region: 'text' },
  rowsBy: ['region'],
} as const;
export const customer = defineTable(customerDefinition);
export const sale = defineTable({
  name: 'sale',
  key: ['id'],
  columns: { id: 'text', buyer: { type: 'text', references: 'customer' }, total: 'integer' },
});
export const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text', units: 'integer' } });

export const customers = [
  { id: 'C1', region: 'North' },
  { id: 'C2', region: 'South' },
];

export const statuses = ({ jobs }) => Object.fromEntries(jobs.map(({ job, status }) => [job, status]));
export const headlines = ({ changes }) =>
  changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

/** The file appears complete. A running worker could see a file that is written in place while it is still empty. */
export function dropFile(folder, name, text) {
  renameSync(scratchFile(name, text), join(folder, name));
}

/** A warehouse with one landing folder for `item`. */
export function landing(settings = {}, more = {}) {
  const folder = scratchFolder();
  const warehouse = defineWarehouse({
    tables: [item],
    sources: { items: { table: item, folder, quiet: 0, ...settings } },
    ...more,
  });
  function drop(name, ...lines) {
    const path = join(folder, name);
    const modifiedAt = () => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
    const before = modifiedAt();
    // File times advance in steps of some milliseconds, and a write within the same step would go unnoticed.
    do writeFileSync(path, `${['id,units', ...lines].join('\n')}\n`);
    while (modifiedAt() === before);
  }
  return { folder, warehouse, drop };
}

/** A worker that is stopped after the test, with the outcomes of its jobs so far. */
export async function working(db, warehouse, options = {}) {
  const outcomes = [];
  const worker = await startWorker(db, warehouse, {
    onEvent: (event) => event.type === 'ended' && outcomes.push(event.outcome),
    ...options,
  });
  onTestFinished(() => worker.stop({ timeout: 0 }));
  return { ...worker, outcomes };
}
