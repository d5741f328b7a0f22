import type { Settings, Statement } from '../database/database.js';
import { type Fragment, raw, sql, withLiterals } from '../sql/fragment.js';

// All settings are local to the transaction, so they work behind a pooler and leave the connection as it was.

/** With these, Postgres prints values as the codecs expect them. */
const outputSettings = { timezone: 'UTC', datestyle: 'ISO, YMD', extra_float_digits: '1' };

const allSettings = {
  ...outputSettings,
  search_path: 'pg_catalog, pg_temp',
  standard_conforming_strings: 'on',
  client_min_messages: 'error',
  jit: 'off',
};

function setConfigCalls(settings: Record<string, string>): string[] {
  return Object.entries(settings).map(
    ([name, value]) => `pg_catalog.set_config('${name}', '${value}', true)`,
  );
}

// In quotes, SET would take the search path for the name of one schema.
export const transactionSettings: readonly Fragment[] = Object.entries(allSettings).map(([name, value]) =>
  raw(`set local ${name} = ${name === 'search_path' ? value : `'${value}'`}`),
);

/** An expression that applies the output settings. Use it in a single statement that runs outside a transaction. */
export const valueSettings: Fragment = raw(setConfigCalls(outputSettings).join(' || '));

/** The names of RED's settings and of these further ones, and a select list that applies them. */
export function withSettings(further: Settings = {}): { names: string[]; calls: Fragment } {
  const settings = { ...allSettings, ...further };
  return { names: Object.keys(settings), calls: raw(setConfigCalls(settings).join(', ')) };
}

export function settingStatement(list: Fragment): Statement {
  return { ...raw(withLiterals(sql`select ${list}`)), asLists: true, forEffect: true, repeated: true };
}

/** Applies all settings to the statements that are sent together with it, which form one implicit transaction. */
export const batchSettings: Statement = settingStatement(withSettings().calls);
