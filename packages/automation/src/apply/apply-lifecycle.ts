import { RedError, transact } from '@red/core';
import { defineErasure, type Retention, setRetention } from '@red/gdpr';
import { storageOf, storedTables } from '@red/historisation';
import { digestOf } from '../definition/definition-digest.js';
import { retentionSubject } from '../definition/warehouse-problems.js';
import type { Reconciliation } from './planned-change.js';

function describeSettings(settings: object): string {
  const stated = Object.entries(settings).filter(
    ([key, value]) => value !== undefined && !/^(?:table|dataset)$/.test(key),
  );
  return (
    stated.map(([key, value]) => (typeof value === 'object' ? key : `${key} ${value}`)).join(', ') ||
    'the default'
  );
}

function withoutDays(subject: string): Retention {
  const name = subject.slice(subject.indexOf(' ') + 1);
  if (subject === 'run log') return { runLogDays: 'forever' };
  return subject.startsWith('table ') ? { table: name } : { dataset: name };
}

/** Sets days, and removes nothing: housekeeping does. Returns what the definition has settings for. */
export async function applyRetentionRules({
  db,
  warehouse,
  managed,
  step,
}: Reconciliation): Promise<string[]> {
  async function stored(subject: string): Promise<string | undefined> {
    const rules = await transact(db, (tx) => storageOf(tx).retention.rules());
    const rule = rules.find(({ scope, name }) => (name ? `${scope} ${name}` : scope) === subject);
    return rule && digestOf(rule);
  }

  for (const retention of warehouse.retention) {
    const name = retentionSubject(retention);
    await step(async () => {
      const before = await stored(name);
      await setRetention(db, retention);
      if (before === (await stored(name))) return undefined;
      const summary = `Set the retention of ${name}: ${describeSettings(retention)}`;
      return { kind: 'retention', name, action: before ? 'change' : 'create', summary };
    });
  }

  const defined = warehouse.retention.map(retentionSubject);
  for (const name of managed.retention.filter((subject) => !defined.includes(subject))) {
    await step(async () => {
      await setRetention(db, withoutDays(name)).catch((error: unknown) => {
        // It has been dropped since.
        if (!(error instanceof RedError && /^(?:TABLE|DATASET)_NOT_FOUND$/.test(error.code))) throw error;
      });
      return { kind: 'retention', name, action: 'remove', summary: `End the retention settings of ${name}` };
    });
  }
  return defined;
}

/** Returns the digest of each table's rule. */
export async function applyErasureRules({
  db,
  warehouse,
  managed,
  step,
}: Reconciliation): Promise<Record<string, string>> {
  const before = new Map(Object.entries(managed.erasure));
  const digests = new Map<string, string>();
  for (const { table, ...rule } of warehouse.erasure) {
    const { name } = table;
    digests.set(name, digestOf(rule));
    await step(async () => {
      await defineErasure(db, table, rule);
      if (before.get(name) === digests.get(name)) return undefined;
      const summary = `Set what an erasure does to table "${name}": ${describeSettings(rule)}`;
      return { kind: 'erasure', name, action: before.has(name) ? 'change' : 'create', summary };
    });
  }
  for (const table of await storedTables(db)) {
    const { name } = table;
    if (!before.has(name) || digests.has(name)) continue;
    await step(async () => {
      await defineErasure(db, table, {});
      return {
        kind: 'erasure',
        name,
        action: 'remove',
        summary: `Give table "${name}" the default rule for erasures`,
      };
    });
  }
  return Object.fromEntries(digests);
}
