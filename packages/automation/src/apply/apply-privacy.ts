import { RedError, type Table, transact } from '@red/core';
import { defineErasure, type Retention, type Rule, setRetention } from '@red/gdpr';
import { storedTables } from '@red/historisation';
import { holdsToday, type RetentionRule, storageOf } from '@red/historisation/internal';
import { digestOf } from '../definition/definition-digest.js';
import type { Warehouse } from '../definition/warehouse.js';
import { retentionSubject } from '../definition/warehouse-problems.js';
import type { Managed } from '../storage/automation-store.js';
import type { ApplyContext } from './planned-change.js';

function describeSettings(settings: object): string {
  const stated = Object.entries(settings).filter(
    ([key, value]) => value !== undefined && !/^(?:table|dataset)$/.test(key),
  );
  return (
    stated.map(([key, value]) => (typeof value === 'object' ? key : `${key} ${value}`)).join(', ') ||
    'the default'
  );
}

function defaultRetention(subject: string): Retention {
  const name = subject.slice(subject.indexOf(' ') + 1);
  if (subject === 'run log') return { runLogDays: 'forever' };
  return subject.startsWith('table ') ? { table: name } : { dataset: name };
}

/** The `holdUntil` of each retention setting and erasure rule in the definition. */
export function statedHolds({ retention, erasure }: Warehouse): Managed['holds'] {
  return Object.fromEntries([
    ...retention.map((each) => [
      `retention of ${retentionSubject(each)}`,
      'holdUntil' in each ? each.holdUntil : undefined,
    ]),
    ...erasure.map(({ table, holdUntil }) => [`erasure of table ${table.name}`, holdUntil]),
  ]);
}

/** Keeps a legal hold that was placed by hand, because the data that it protects could not be brought back. */
function keepManualHold<Settings extends object>(
  { managed, note }: ApplyContext,
  subject: string,
  stored: { readonly holdUntil?: string | undefined } | undefined,
  settings: Settings,
): Settings {
  const { holdUntil = '' } = stored ?? {};
  const stated = (settings as { holdUntil?: string | null }).holdUntil ?? '';
  if (!holdsToday(holdUntil) || holdUntil === managed.holds[subject] || holdUntil <= stated) return settings;
  note(`The hold until ${holdUntil} on the ${subject} was placed by hand, and stays.`);
  return { ...settings, holdUntil };
}

/** Stores the retention settings; only housekeeping deletes data. Returns the subjects that have a setting. */
export async function applyRetentionRules(context: ApplyContext): Promise<string[]> {
  const { db, warehouse, managed, step } = context;
  async function stored(subject: string): Promise<RetentionRule | undefined> {
    const rules = await transact(db, (tx) => storageOf(tx).retention.rules());
    return rules.find(({ scope, name }) => (name ? `${scope} ${name}` : scope) === subject);
  }
  async function set(name: string, retention: Retention): Promise<void> {
    const kept = keepManualHold(context, `retention of ${name}`, await stored(name), retention);
    await setRetention(db, 'runLogDays' in kept ? kept : { ...kept, holdUntil: kept.holdUntil ?? null });
  }

  for (const retention of warehouse.retention) {
    const name = retentionSubject(retention);
    await step(async () => {
      const before = await stored(name);
      await set(name, retention);
      if (digestOf([before]) === digestOf([await stored(name)])) return undefined;
      const summary = `Set the retention of ${name}: ${describeSettings(retention)}`;
      return { kind: 'retention', name, action: before ? 'change' : 'create', summary };
    });
  }

  const defined = warehouse.retention.map(retentionSubject);
  for (const name of managed.retention.filter((subject) => !defined.includes(subject))) {
    await step(async () => {
      await set(name, defaultRetention(name)).catch((error: unknown) => {
        // The table or data set may have been dropped since the previous definition.
        if (!(error instanceof RedError && /^(?:TABLE|DATASET)_NOT_FOUND$/.test(error.code))) throw error;
      });
      return { kind: 'retention', name, action: 'remove', summary: `End the retention settings of ${name}` };
    });
  }
  return defined;
}

/** Stores the erasure rules. Returns the tables that the definition has a rule for. */
export async function applyErasureRules(context: ApplyContext): Promise<string[]> {
  const { db, warehouse, managed, options, step } = context;
  const stored = async (name: string): Promise<Rule | undefined> =>
    (await transact(db, (tx) => storageOf(tx).ledger.rules())).get(name);
  async function set(table: Table, rule: Rule): Promise<void> {
    const kept = keepManualHold(context, `erasure of table ${table.name}`, await stored(table.name), rule);
    await defineErasure(db, table, { ...kept, holdUntil: kept.holdUntil ?? null }, options);
  }

  for (const { table, ...rule } of warehouse.erasure) {
    const { name } = table;
    await step(async () => {
      const before = await stored(name);
      await set(table, rule);
      if (digestOf(before ?? {}) === digestOf((await stored(name)) ?? {})) return undefined;
      const summary = `Set what an erasure does to table "${name}": ${describeSettings(rule)}`;
      return { kind: 'erasure', name, action: managed.erasure.includes(name) ? 'change' : 'create', summary };
    });
  }

  const defined = warehouse.erasure.map(({ table }) => table.name);
  for (const table of await storedTables(db)) {
    const { name } = table;
    if (!managed.erasure.includes(name) || defined.includes(name)) continue;
    await step(async () => {
      await set(table, {});
      if ((await stored(name))?.action) return undefined;
      const summary = `Give table "${name}" the default rule for erasures`;
      return { kind: 'erasure', name, action: 'remove', summary };
    });
  }
  return defined;
}
